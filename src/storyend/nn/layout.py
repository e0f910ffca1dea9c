"""Sequences are concatenated without padding, and padded only for the layers that need it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor


class Layout:
    """Where each of several concatenated sequences lies in a (token, ...) tensor.

    Attributes:
        lengths: (sequence,), the number of tokens in each sequence.
        longest: the greatest of `lengths`.
    """

    def __init__(self, lengths: Sequence[int] | Tensor, device: torch.device) -> None:
        self.lengths = torch.as_tensor(lengths, device=device)
        self.longest = int(self.lengths.max())

    @cached_property
    def present(self) -> Tensor:
        """(sequence, position): true at tokens, and false at padding."""
        return torch.arange(self.longest, device=self.lengths.device) < self.lengths[:, None]

    @cached_property
    def slots(self) -> Tensor:
        """(token,): each token's index in the padded tensor, flattened."""
        return self.present.flatten().nonzero().squeeze(1)

    @cached_property
    def owners(self) -> Tensor:
        """(token,): the index of each token's sequence."""
        return self.slots // self.longest

    @cached_property
    def positions(self) -> Tensor:
        """(token,): each token's position in its sequence."""
        return self.slots % self.longest

    def pad(self, tokens: Tensor, fill: float = 0) -> Tensor:
        """(token, ...) to (sequence, position, ...), padded with `fill`. A view, if no padding is needed."""
        if len(tokens) == self.present.numel():
            return tokens.reshape(*self.present.shape, *tokens.shape[1:])
        padded = tokens.new_full((self.present.numel(), *tokens.shape[1:]), fill)
        return padded.index_copy_(0, self.slots, tokens).view(*self.present.shape, *tokens.shape[1:])

    def unpad(self, padded: Tensor) -> Tensor:
        """(sequence, position, ...) to (token, ...): the inverse of `pad`."""
        tokens = padded.flatten(0, 1)
        return tokens if len(tokens) == len(self.slots) else tokens.index_select(0, self.slots)

    def take(self, sequences: Tensor) -> tuple[Tensor, Layout]:
        """Selects `sequences` by index, with repeats allowed. Returns their tokens' indices, and their layout."""
        taken = Layout(self.lengths[sequences], self.lengths.device)
        starts = self.lengths.cumsum(0) - self.lengths
        return starts[sequences][taken.owners] + taken.positions, taken

    def mean(self, tokens: Tensor) -> Tensor:
        """Mean pooling: (token, width) to (sequence, width)."""
        total = tokens.new_zeros(len(self.lengths), tokens.shape[1]).index_add(0, self.owners, tokens)
        return total / self.lengths[:, None]

    def max(self, tokens: Tensor) -> Tensor:
        """Max pooling: (token, width) to (sequence, width)."""
        return self.pad(tokens, -torch.inf).max(dim=1).values


def pack(sequences: Sequence[Sequence[int]], device: torch.device) -> tuple[Tensor, Layout]:
    """Concatenates sequences of ids into one (token,) tensor on `device`. Returns it with its layout."""
    ids = torch.tensor([token for sequence in sequences for token in sequence], device=device)
    return ids, Layout([len(sequence) for sequence in sequences], device)
