"""A Transformer decoder that trains without padding and decodes with a key-value cache."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention as attend

from storyend.nn.dropout import Dropout
from storyend.nn.layout import Layout

_Block = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Memory:
    """The keys and values that a layer attends to. A node is a word of the story, or a summary node.

    Attributes:
        keys, values: (story, head, node, head width).
        present: (story, 1, 1, node), the attention mask. It is false at padding.
    """

    keys: Tensor
    values: Tensor
    present: Tensor

    def select(self, stories: Tensor) -> Memory:
        return Memory(self.keys[stories], self.values[stories], self.present[stories])


class DecoderLayer(nn.Module):
    """Self-attention, cross-attention to the story, then feed-forward (Huang et al. 2021, eq. 18-19).

    Unlike in `nn.MultiheadAttention`, `heads * head_width` need not equal `width`.
    """

    def __init__(
        self, *, width: int, heads: int, head_width: int, feed_forward: int, dropout: float, norm_first: bool
    ) -> None:
        super().__init__()
        self.heads = heads
        self.norm_first = norm_first
        inner = heads * head_width
        # Checkpoints store these names: `own` is self-attention, and `query` and `story` are cross-attention.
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
        """Projects nodes: (node, width), grouped into stories by `layout`, to cross-attention keys and values."""
        keys, values = split_heads(layout.pad(self.story(nodes)), self.heads, 2)
        return Memory(keys, values, layout.present[:, None, None, :])

    def forward(self, tokens: Tensor, layout: Layout, memory: Memory, watch: list[Tensor] | None = None) -> Tensor:
        """Teacher forcing. tokens: (token, width), grouped into stories by `layout`.

        If `watch` is given, the cross-attention weights (token, node), averaged over heads, are appended to it.
        """

        def self_attention(inputs: Tensor) -> Tensor:
            query, keys, values = split_heads(layout.pad(self.own(inputs)), self.heads, 3)
            attended = attend(query, keys, values, is_causal=True)
            return layout.unpad(join_heads(attended))

        def cross_attention(inputs: Tensor) -> Tensor:
            query = layout.pad(self.query(inputs))
            if watch is not None:
                watch.append(layout.unpad(self._attention_weights(query, memory)))
            return layout.unpad(self._attend_to_story(query, memory))

        return self._blocks(tokens, self_attention, cross_attention)

    def step(self, tokens: Tensor, past: Tensor | None, memory: Memory) -> tuple[Tensor, Tensor]:
        """Decodes one more token. A story's rows (beams or samples) share its memory, which is never copied.

        Args:
            tokens: (story, row, width).
            past: (story * row, position, keys and values), the cache, or `None` at the first token.
            memory: from `remember`.

        Returns the new states (story, row, width), and the cache with one more position.
        """
        cache = past

        def self_attention(inputs: Tensor) -> Tensor:
            nonlocal cache
            projected = self.own(inputs).flatten(0, 1)[:, None]
            query, key_and_value = projected.tensor_split([projected.shape[2] // 3], dim=2)
            cache = key_and_value if past is None else torch.cat([past, key_and_value], dim=1)
            keys, values = split_heads(cache, self.heads, 2)
            (query,) = split_heads(query, self.heads, 1)
            return attend(query, keys, values).reshape(*inputs.shape[:2], -1)

        def cross_attention(inputs: Tensor) -> Tensor:
            return self._attend_to_story(self.query(inputs), memory)

        states = self._blocks(tokens, self_attention, cross_attention)
        assert cache is not None
        return states, cache

    def _blocks(self, tokens: Tensor, self_attention: _Block, cross_attention: _Block) -> Tensor:
        first_norm, second_norm, third_norm = self.norms
        tokens = self._residual(tokens, first_norm, lambda inputs: self.own_out(self_attention(inputs)))
        tokens = self._residual(tokens, second_norm, lambda inputs: self.story_out(cross_attention(inputs)))
        return self._residual(tokens, third_norm, self.feed_forward)

    def _residual(self, tokens: Tensor, norm: _Block, block: _Block) -> Tensor:
        if self.norm_first:
            summed: Tensor = tokens + self.dropout(block(norm(tokens)))
            return summed
        return norm(tokens + self.dropout(block(tokens)))

    def _attend_to_story(self, query: Tensor, memory: Memory) -> Tensor:
        (query,) = split_heads(query, self.heads, 1)
        return join_heads(attend(query, memory.keys, memory.values, memory.present))

    def _attention_weights(self, query: Tensor, memory: Memory) -> Tensor:
        """(story, position, node): the weights that `_attend_to_story` uses, averaged over heads."""
        (query,) = split_heads(query, self.heads, 1)
        scale: float = memory.keys.shape[3] ** -0.5
        scores = query @ memory.keys.mT * scale
        return scores.masked_fill(~memory.present, -torch.inf).softmax(dim=3).mean(dim=1)


class _SteppedLayer(Protocol):
    def step(self, tokens: Tensor, past: Tensor | None, memory: Memory, /) -> tuple[Tensor, Tensor]: ...


def step_layers(
    layers: Sequence[_SteppedLayer], tokens: Tensor, pasts: Sequence[Tensor], memories: Sequence[Memory]
) -> tuple[Tensor, list[Tensor]]:
    """Passes one token through each layer's `step`. Returns the last layer's states, and each layer's new cache.

    `pasts` has a cache for each layer, or is empty at the first token.
    """
    new_pasts = []
    for index, layer in enumerate(layers):
        past = pasts[index] if pasts else None
        tokens, new_past = layer.step(tokens, past, memories[index])
        new_pasts.append(new_past)
    return tokens, new_pasts


def next_position(inputs: Tensor, pasts: Sequence[Tensor]) -> Tensor:
    """The position of the token after those cached in `pasts`, as a scalar on the device of `inputs`."""
    return inputs.new_tensor(pasts[0].shape[1] if pasts else 0)


def split_heads(projected: Tensor, heads: int, parts: int) -> tuple[Tensor, ...]:
    """(batch, position, parts * heads * head width) to `parts` tensors of (batch, head, position, head width)."""
    pieces = projected.unflatten(2, (parts, heads, -1)).unbind(2)
    return tuple(piece.transpose(1, 2) for piece in pieces)


def join_heads(heads: Tensor) -> Tensor:
    """(batch, head, position, head width) to (batch, position, heads * head width)."""
    return heads.transpose(1, 2).flatten(2)


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """Sinusoidal position encodings (Vaswani et al. 2017): (...,) to (..., width)."""
    frequencies = 10_000 ** (-torch.arange(0, width, 2, device=positions.device) / width)
    angles = positions[..., None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], dim=-1)[..., :width]
