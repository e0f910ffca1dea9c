"""Tree attention for transformers' causal models: a story's endings share a cache as the branches of one tree.

The network gets all the new tokens concatenated, as if they were one sequence, and only the attention
function knows which belong together. So a story is encoded once, a prefix that endings share is computed
once, and a finished ending costs nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

from storyend.nn.layout import Layout, pack
from storyend.pretrained.fast_paths import TREE_ATTENTION

ATTENTION = "storyend"
_SPARE_SLOTS = 100  # added whenever the cache is full


class Layer(NamedTuple):
    """An attention layer. With a `window`, a token attends only to that many tokens, counting itself."""

    number: int
    scale: float | None
    window: int | None


# (queries, keys, values, layer) to outputs, each tensor (token, head, head width).
Attend = Callable[[Tensor, Tensor, Tensor, Layer], Tensor]


def use_trees(network: Any, context: int) -> bool:
    """Switches `network` to tree attention, if that is known to match its own for `context` tokens. Returns whether."""
    from transformers import AttentionInterface

    if network.config.model_type not in TREE_ATTENTION:
        return False
    config = network.config.get_text_config()
    if getattr(config, "use_bidirectional_attention", False):
        return False
    # Past this length LongRoPE changes every position's angle, so one story would affect the others of its batch.
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope" and rope.get("original_max_position_embeddings", 0) < context:
        return False
    AttentionInterface.register(ATTENTION, _attention)
    network.set_attn_implementation(ATTENTION)
    return True


def _attention(module: Any, query: Tensor, key: Tensor, value: Tensor, *_: Any, **options: Any) -> tuple[Tensor, None]:
    """The function that transformers calls. It defers to the `Attend` that was given to `run_packed`."""
    queries, keys, values = (part[0].transpose(0, 1) for part in (query, key, value))
    attend: Attend = options["attend"]
    layer = Layer(module.layer_idx, options.get("scaling"), options.get("sliding_window"))
    attended = attend(queries, keys, values, layer)
    return attended[None], None


def run_packed(
    network: Any, ids: Tensor, positions: Tensor, attend: Attend, keep: Tensor | int = 0, **options: Any
) -> Any:
    """Runs `network` on concatenated `ids` and their `positions`, each (token,), with `attend` as its attention.

    `keep` gives the indices of the tokens whose logits are needed; 0 keeps all. `options` go to the network.
    """
    return network(
        input_ids=ids[None],
        position_ids=positions[None],
        use_cache=False,
        logits_to_keep=keep,
        attend=attend,
        **options,
    )


def causal_attention(layout: Layout) -> Attend:
    """Causal attention within each sequence of `layout`."""

    def attend(queries: Tensor, keys: Tensor, values: Tensor, layer: Layer) -> Tensor:
        queries, keys, values = (layout.pad(part).transpose(1, 2) for part in (queries, keys, values))
        length = queries.shape[2]
        mask = None
        if layer.window and layer.window < length:
            mask = queries.new_ones(length, length, dtype=torch.bool).tril().triu(1 - layer.window)
        attended = scaled_dot_product_attention(
            queries, keys, values, mask, is_causal=mask is None, scale=layer.scale, enable_gqa=True
        )
        return layout.unpad(attended.transpose(1, 2))

    return attend


def shared_prefix_attention(layout: Layout, computed: Tensor, rows: Tensor) -> Attend:
    """`causal_attention` for a network that is run only on the tokens of `layout` at the indices `computed`.

    rows: (token,), for each token of `layout`, the index in `computed` of the token that stands in for it.
    """
    attend_to_all = causal_attention(layout)

    def attend(queries: Tensor, keys: Tensor, values: Tensor, layer: Layer) -> Tensor:
        queries, keys, values = (part.index_select(0, rows) for part in (queries, keys, values))
        return attend_to_all(queries, keys, values, layer).index_select(0, computed)

    return attend


class Trees:
    """A `PrefixCache` with one tree for each story. Each token of a tree takes one slot in that story's cache."""

    def __init__(self, network: Any, prompts: Sequence[Sequence[int]]) -> None:
        self.network = network
        ids, layout = pack(prompts, network.device)
        self.owners = torch.arange(len(prompts), device=ids.device)  # (tip,): its story
        self.positions = layout.lengths  # (tip,): the position of its next token
        self.filled = layout.lengths  # (story,): the number of slots in use
        self.visible = layout.present  # (tip, slot): true at the prompt, and at the tip's ancestors
        self.caches: dict[int, list[Tensor]] = {}  # each layer's keys and values: (story, head, slot, head width)
        attend_to_prompts = causal_attention(layout)

        def attend(queries: Tensor, keys: Tensor, values: Tensor, layer: Layer) -> Tensor:
            self.caches[layer.number] = [layout.pad(part).transpose(1, 2) for part in (keys, values)]
            return attend_to_prompts(queries, keys, values, layer)

        last_tokens = layout.lengths.cumsum(0) - 1
        self.logits: Tensor = run_packed(network, ids, layout.positions, attend, keep=last_tokens).logits[0]

    def fork(self) -> Trees:
        """Forks share the prompts' keys and values, and each overwrites the slots that the previous fork added."""
        return copy(self)

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        """New tip i is the old tip `parents[i]` followed by `tokens[i]`. The new tips must be in story order."""
        owners = self.owners[parents]
        self.owners = owners
        layout = Layout(owners.bincount(minlength=len(self.filled)), owners.device)
        slots = self.filled[owners] + layout.positions
        self.filled = self.filled + layout.lengths
        used = int(self.filled.max())

        inherited = pad(self.visible[parents], (0, used - self.visible.shape[1]))
        self.visible = inherited.scatter(1, slots[:, None], True)
        mask = torch.where(layout.pad(self.visible, True), 0.0, -torch.inf)[:, None]  # (story, 1, tip, slot)

        @lru_cache
        def mask_for(window: int | None) -> Tensor:
            if not window or window >= used:
                return mask
            # A tip's visible slots are in the order of their positions, so its window is the last of them.
            later = self.visible.sum(dim=1, keepdim=True) - self.visible.cumsum(dim=1)
            in_window = self.visible & (later < window)
            return torch.where(layout.pad(in_window, True), 0.0, -torch.inf)[:, None]

        def attend(queries: Tensor, keys: Tensor, values: Tensor, layer: Layer) -> Tensor:
            cache = self.caches[layer.number]
            capacity = cache[0].shape[2]
            if capacity < used:
                cache[:] = [pad(part, (0, 0, 0, used + _SPARE_SLOTS - capacity)) for part in cache]
            all_keys, all_values = cache
            all_keys[owners, :, slots] = keys
            all_values[owners, :, slots] = values
            attended = scaled_dot_product_attention(
                layout.pad(queries).transpose(1, 2),
                all_keys[:, :, :used],
                all_values[:, :, :used],
                mask_for(layer.window).to(queries.dtype),
                scale=layer.scale,
                enable_gqa=True,
            )
            return layout.unpad(attended.transpose(1, 2))

        positions = self.positions[parents]
        self.positions = positions + 1
        self.logits = run_packed(self.network, tokens, positions, attend).logits[0]
