"""A Transformer layer of self-attention alone: an encoder's, or with a prefix, a decoder that shares it."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention as attend

from storyend.nn.decoder import Memory, join_heads, split_heads
from storyend.nn.dropout import Dropout
from storyend.nn.layout import Layout


class EncoderLayer(nn.Module):
    def __init__(
        self, *, width: int, heads: int, head_width: int, feed_forward: int, dropout: float, norm_first: bool
    ) -> None:
        super().__init__()
        self.heads = heads
        self.norm_first = norm_first
        self.own = nn.Linear(width, 3 * heads * head_width, bias=False)
        self.own_out = nn.Linear(heads * head_width, width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, feed_forward), nn.ReLU(inplace=True), nn.Linear(feed_forward, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.dropout = Dropout(dropout)

    def forward(self, tokens: Tensor, layout: Layout) -> tuple[Tensor, Memory]:
        """Every token reads all of its sequence. tokens: (token, width). Also returns the keys and values."""
        query, keys, values = split_heads(layout.pad(self._project(tokens)), self.heads, 3)
        memory = Memory(keys, values, layout.present[:, None, None, :])
        return self._finish(tokens, layout.unpad(join_heads(attend(query, keys, values, memory.present)))), memory

    def follow(self, tokens: Tensor, layout: Layout, prefix: Memory) -> Tensor:
        """Every token reads the prefix, and the tokens up to itself."""
        query, keys, values = split_heads(layout.pad(self._project(tokens)), self.heads, 3)
        causal = prefix.present.new_ones(layout.longest, layout.longest).tril()
        return self._finish(tokens, layout.unpad(_after(prefix, query, keys, values, causal)))

    def step(self, tokens: Tensor, past: Tensor | None, prefix: Memory) -> tuple[Tensor, Tensor]:
        """`follow`, for one more token. tokens: (story, row, width); past: (story * row, position, keys and values)."""
        stories, rows, _ = tokens.shape
        projected = self._project(tokens)
        query, fresh = projected.tensor_split([projected.shape[2] // 3], dim=2)
        fresh = fresh.flatten(0, 1)[:, None]
        grown = fresh if past is None else torch.cat([past, fresh], dim=1)
        keys, values = split_heads(grown.reshape(stories, -1, grown.shape[2]), self.heads, 2)
        own = torch.eye(rows, dtype=torch.bool, device=tokens.device).repeat_interleave(grown.shape[1], dim=1)
        return self._finish(tokens, _after(prefix, split_heads(query, self.heads, 1)[0], keys, values, own)), grown

    def _project(self, tokens: Tensor) -> Tensor:
        projected: Tensor = self.own(self.norms[0](tokens) if self.norm_first else tokens)
        return projected

    def _finish(self, tokens: Tensor, read: Tensor) -> Tensor:
        first, second = self.norms
        tokens = tokens + self.dropout(self.own_out(read))
        if not self.norm_first:
            tokens = first(tokens)
        summed: Tensor = tokens + self.dropout(self.feed_forward(second(tokens) if self.norm_first else tokens))
        return summed if self.norm_first else second(summed)


def _after(prefix: Memory, query: Tensor, keys: Tensor, values: Tensor, visible: Tensor) -> Tensor:
    """visible: (query, key), among the tokens that follow the prefix."""
    mask = torch.cat([prefix.present.expand(-1, -1, len(visible), -1), visible.expand(len(query), 1, -1, -1)], dim=3)
    return join_heads(attend(query, torch.cat([prefix.keys, keys], 2), torch.cat([prefix.values, values], 2), mask))
