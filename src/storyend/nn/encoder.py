"""A Transformer layer with self-attention only."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention as attend

from storyend.nn.decoder import Memory, join_heads, split_heads
from storyend.nn.dropout import Dropout
from storyend.nn.layout import Layout


class EncoderLayer(nn.Module):
    """`forward` encodes a sequence. `follow` and `step` decode after an encoded prefix, with the same weights."""

    def __init__(
        self, *, width: int, heads: int, head_width: int, feed_forward: int, dropout: float, norm_first: bool
    ) -> None:
        super().__init__()
        self.heads = heads
        self.norm_first = norm_first
        # Checkpoints store these names: `own` is self-attention.
        self.own = nn.Linear(width, 3 * heads * head_width, bias=False)
        self.own_out = nn.Linear(heads * head_width, width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, feed_forward), nn.ReLU(inplace=True), nn.Linear(feed_forward, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.dropout = Dropout(dropout)

    def forward(self, tokens: Tensor, layout: Layout) -> tuple[Tensor, Memory]:
        """Bidirectional attention. tokens: (token, width). Returns the new states, and the keys and values."""
        query, keys, values = split_heads(layout.pad(self._project(tokens)), self.heads, 3)
        memory = Memory(keys, values, layout.present[:, None, None, :])
        attended = join_heads(attend(query, keys, values, memory.present))
        return self._finish(tokens, layout.unpad(attended)), memory

    def follow(self, tokens: Tensor, layout: Layout, prefix: Memory) -> Tensor:
        """Teacher forcing: each of tokens (token, width) attends to the prefix, and to the tokens up to itself."""
        query, keys, values = split_heads(layout.pad(self._project(tokens)), self.heads, 3)
        causal = prefix.present.new_ones(layout.longest, layout.longest).tril()
        attended = _attend_after_prefix(prefix, query, keys, values, causal)
        return self._finish(tokens, layout.unpad(attended))

    def step(self, tokens: Tensor, past: Tensor | None, prefix: Memory) -> tuple[Tensor, Tensor]:
        """`follow`, for one more token. tokens: (story, row, width); past: (story * row, position, keys and values)."""
        stories, rows, _ = tokens.shape
        projected = self._project(tokens)
        query, key_and_value = projected.tensor_split([projected.shape[2] // 3], dim=2)
        key_and_value = key_and_value.flatten(0, 1)[:, None]
        cache = key_and_value if past is None else torch.cat([past, key_and_value], dim=1)

        # A story's rows attend as one sequence, so that they share its prefix. A mask keeps them apart.
        keys, values = split_heads(cache.reshape(stories, -1, cache.shape[2]), self.heads, 2)
        same_row = torch.eye(rows, dtype=torch.bool, device=tokens.device).repeat_interleave(cache.shape[1], dim=1)
        (query,) = split_heads(query, self.heads, 1)
        attended = _attend_after_prefix(prefix, query, keys, values, same_row)
        return self._finish(tokens, attended), cache

    def _project(self, tokens: Tensor) -> Tensor:
        """Queries, keys and values, concatenated on the last axis."""
        if self.norm_first:
            tokens = self.norms[0](tokens)
        projected: Tensor = self.own(tokens)
        return projected

    def _finish(self, tokens: Tensor, attended: Tensor) -> Tensor:
        """The rest of the layer after attention: its residual connection, then the feed-forward block."""
        attention_norm, feed_forward_norm = self.norms
        tokens = tokens + self.dropout(self.own_out(attended))
        if self.norm_first:
            output: Tensor = tokens + self.dropout(self.feed_forward(feed_forward_norm(tokens)))
        else:
            tokens = attention_norm(tokens)
            output = feed_forward_norm(tokens + self.dropout(self.feed_forward(tokens)))
        return output


def _attend_after_prefix(prefix: Memory, query: Tensor, keys: Tensor, values: Tensor, visible: Tensor) -> Tensor:
    """Attends to all of the prefix, and to the later tokens that the mask `visible` (query, key) allows."""
    prefix_mask = prefix.present.expand(-1, -1, len(visible), -1)
    token_mask = visible.expand(len(query), 1, -1, -1)
    mask = torch.cat([prefix_mask, token_mask], dim=3)
    all_keys = torch.cat([prefix.keys, keys], dim=2)
    all_values = torch.cat([prefix.values, values], dim=2)
    return join_heads(attend(query, all_keys, all_values, mask))
