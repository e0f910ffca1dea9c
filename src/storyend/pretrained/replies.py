"""Teacher forcing on replies, with no gradient through their prompts.

As in Transformer-XL, the prompts' keys and values are constants. A story is several times as long as its ending, so
most of the backward pass and of its memory is saved.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, scaled_dot_product_attention

from storyend.pretrained.language import Ids, common_prefix_length
from storyend.pretrained.trees import Layer, run_packed


class _Prefix:
    """Tokens that the network has read after those of `parent`, with their keys and values in each layer."""

    def __init__(self, ids: Ids, parent: _Prefix | None = None) -> None:
        self.ids = ids
        self.parent = parent
        self.start: int = parent.start + len(parent.ids) if parent else 0
        self.cache: dict[int, Tensor] = {}  # (key or value, token, head, head width)

    def keys_and_values(self, layer: int) -> list[Tensor]:
        earlier = self.parent.keys_and_values(layer) if self.parent else []
        return [*earlier, self.cache[layer]]


def reply_losses(network: Any, prompts: Sequence[Ids], replies: Sequence[Sequence[Ids]]) -> list[list[Tensor]]:
    """For each of `replies[i]` after `prompts[i]`, its tokens' losses. `network` must use tree attention."""
    # A prompt's last token predicts the reply's first, so it is read with the reply.
    contexts = [list(prompt[:-1]) for prompt in prompts]
    shared_length = min(common_prefix_length(contexts[0], context) for context in contexts)
    shared = _Prefix(contexts[0][:shared_length])
    stories = [_Prefix(context[shared_length:], shared) for context in contexts]
    with torch.no_grad():
        _read(network, [shared, *stories], keep=1)

    branches: list[_Prefix] = []
    targets: list[int] = []
    for prompt, story, story_replies in zip(prompts, stories, replies, strict=True):
        for reply in story_replies:
            branches.append(_Prefix([prompt[-1], *reply[:-1]], story))
            targets += reply
    logits = _read(network, branches, keep=0).float()
    losses = cross_entropy(logits, torch.tensor(targets, device=logits.device), reduction="none")
    by_reply = iter(losses.split([len(branch.ids) for branch in branches]))
    return [[next(by_reply) for _ in story_replies] for story_replies in replies]


def _read(network: Any, prefixes: Sequence[_Prefix], *, keep: int) -> Tensor:
    """Fills the caches of `prefixes`, parents first. Returns the logits of the last `keep` tokens, or of all for 0."""
    ids: list[int] = []
    positions: list[int] = []
    for prefix in prefixes:
        ids += prefix.ids
        positions += range(prefix.start, prefix.start + len(prefix.ids))
    lengths = [len(prefix.ids) for prefix in prefixes]

    def attend(queries: Tensor, keys: Tensor, values: Tensor, layer: Layer) -> Tensor:
        parts = zip(prefixes, queries.split(lengths), torch.stack([keys, values]).split(lengths, dim=1), strict=True)
        attended = []
        for prefix, prefix_queries, new in parts:
            prefix.cache[layer.number] = new
            visible = torch.cat(prefix.keys_and_values(layer.number), dim=1)
            if prefix.ids:
                attended.append(_attend_causally(prefix_queries, visible[0], visible[1], layer))
        return torch.cat(attended)

    inputs = [torch.tensor(numbers, device=network.device) for numbers in (ids, positions)]
    logits: Tensor = run_packed(network, inputs[0], inputs[1], attend, keep).logits[0]
    return logits


def _attend_causally(queries: Tensor, keys: Tensor, values: Tensor, layer: Layer) -> Tensor:
    """Each is (token, head, head width). The queries are those of the last tokens."""
    earlier = len(keys) - len(queries)
    mask = queries.new_ones(len(queries), len(keys), dtype=torch.bool).tril(earlier)
    if layer.window:
        mask = mask.triu(earlier + 1 - layer.window)
    queries, keys, values = (part.transpose(0, 1)[None] for part in (queries, keys, values))
    attended = scaled_dot_product_attention(queries, keys, values, mask, scale=layer.scale, enable_gqa=True)
    return attended[0].transpose(0, 1)
