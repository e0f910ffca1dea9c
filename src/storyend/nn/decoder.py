"""A Transformer decoder that trains on real tokens alone, and decodes from a cache."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention as attend

from storyend.nn.dropout import Dropout
from storyend.nn.layout import Layout


@dataclass(frozen=True)
class Memory:
    """What a layer reads of each story. keys, values: (story, head, node, head width)."""

    keys: Tensor
    values: Tensor
    present: Tensor

    def select(self, stories: Tensor) -> Memory:
        return Memory(self.keys[stories], self.values[stories], self.present[stories])


class DecoderLayer(nn.Module):
    """Self-attention, attention to the story, then feed-forward (eq. 18-19).

    The heads together need not be as wide as the model, which `nn.MultiheadAttention` demands.
    """

    def __init__(
        self, *, width: int, heads: int, head_width: int, feed_forward: int, dropout: float, norm_first: bool
    ) -> None:
        super().__init__()
        self.heads = heads
        self.norm_first = norm_first
        inner = heads * head_width
        self.own = nn.Linear(width, 3 * inner, bias=False)
        self.own_out = nn.Linear(inner, width)
        self.query = nn.Linear(width, inner)
        self.story = nn.Linear(width, 2 * inner, bias=False)
        self.story_out = nn.Linear(inner, width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, feed_forward), nn.ReLU(inplace=True), nn.Linear(feed_forward, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = Dropout(dropout)

    def remember(self, nodes: Tensor, layout: Layout) -> Memory:
        """nodes: (node, width), laid out by story."""
        keys, values = split_heads(layout.pad(self.story(nodes)), self.heads, 2)
        return Memory(keys, values, layout.present[:, None, None, :])

    def forward(self, tokens: Tensor, layout: Layout, memory: Memory, watch: list[Tensor] | None = None) -> Tensor:
        """Teacher forcing. tokens: (token, width), laid out by story. `watch` gets the attention (token, node)."""

        def own(inputs: Tensor) -> Tensor:
            query, keys, values = split_heads(layout.pad(self.own(inputs)), self.heads, 3)
            return layout.unpad(join_heads(attend(query, keys, values, is_causal=True)))

        def story(inputs: Tensor) -> Tensor:
            query = layout.pad(self.query(inputs))
            if watch is not None:
                scores = split_heads(query, self.heads, 1)[0] @ memory.keys.mT * memory.keys.shape[3] ** -0.5
                watch.append(layout.unpad(scores.masked_fill(~memory.present, -torch.inf).softmax(dim=3).mean(dim=1)))
            return layout.unpad(self._read(query, memory))

        return self._blocks(tokens, own, story)

    def step(self, tokens: Tensor, past: Tensor | None, memory: Memory) -> tuple[Tensor, Tensor]:
        """One more token. tokens: (story, row, width); past: (story * row, position, keys and values).

        A story's rows read its memory together, so the memory is never copied for a beam.
        """
        grown = []

        def own(inputs: Tensor) -> Tensor:
            projected = self.own(inputs).flatten(0, 1)[:, None]
            query, fresh = projected.tensor_split([projected.shape[2] // 3], dim=2)
            grown.append(fresh if past is None else torch.cat([past, fresh], dim=1))
            keys, values = split_heads(grown[0], self.heads, 2)
            return attend(split_heads(query, self.heads, 1)[0], keys, values).reshape(*inputs.shape[:2], -1)

        return self._blocks(tokens, own, lambda inputs: self._read(self.query(inputs), memory)), grown[0]

    def _blocks(self, tokens: Tensor, own: Callable[[Tensor], Tensor], story: Callable[[Tensor], Tensor]) -> Tensor:
        blocks: list[Callable[[Tensor], Tensor]]
        blocks = [lambda x: self.own_out(own(x)), lambda x: self.story_out(story(x)), self.feed_forward]
        for norm, block in zip(self.norms, blocks, strict=True):
            if self.norm_first:
                tokens = tokens + self.dropout(block(norm(tokens)))
            else:
                tokens = norm(tokens + self.dropout(block(tokens)))
        return tokens

    def _read(self, query: Tensor, memory: Memory) -> Tensor:
        return join_heads(attend(split_heads(query, self.heads, 1)[0], memory.keys, memory.values, memory.present))


def step_layers(
    layers: Sequence[Any], tokens: Tensor, pasts: Sequence[Tensor], memories: Sequence[Memory]
) -> tuple[Tensor, list[Tensor]]:
    """One more token through each layer's `step`. At the first token there are no `pasts`."""
    grown = []
    for layer, past, memory in zip_longest(layers, pasts, memories):
        tokens, longer = layer.step(tokens, past, memory)
        grown.append(longer)
    return tokens, grown


def next_position(inputs: Tensor, pasts: Sequence[Tensor]) -> Tensor:
    return inputs.new_tensor(pasts[0].shape[1] if pasts else 0)


def split_heads(projected: Tensor, heads: int, parts: int) -> tuple[Tensor, ...]:
    """(batch, position, parts * inner) to `parts` of (batch, head, position, head width)."""
    return tuple(part.transpose(1, 2) for part in projected.unflatten(2, (parts, heads, -1)).unbind(2))


def join_heads(heads: Tensor) -> Tensor:
    return heads.transpose(1, 2).flatten(2)


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """(...,) to (..., width)."""
    rates = 10_000 ** (-torch.arange(0, width, 2, device=positions.device) / width)
    angles = positions[..., None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=-1)[..., :width]
