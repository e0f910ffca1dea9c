"""Compares an ending with every sentence of its story, so that an early one can count against it."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from storyend.nn.dropout import Dropout


class Scan(NamedTuple):
    scores: Tensor  # (ending,)
    endings: Tensor  # (ending, width)
    sentences: Tensor  # (ending, sentence, width)


class ScanUnit(nn.Module):
    """s_i = relu(W pair_i); h = relu(V [max_i s_i; mean_i s_i; ending]); score = u·h."""

    def __init__(self, *, pair_inputs: int, ending_inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        self.compare = nn.Sequential(nn.Linear(pair_inputs, width), nn.ReLU(), Dropout(dropout))
        self.combine = nn.Sequential(nn.Linear(2 * width + ending_inputs, width), nn.ReLU(), Dropout(dropout))
        self.score = nn.Linear(width, 1)
        nn.init.zeros_(self.score.weight)  # so that adding it to a trained judge changes no choice at first

    def forward(self, pairs: Tensor, present: Tensor, endings: Tensor) -> Scan:
        """pairs: (ending, sentence, pair_inputs). present: (ending, sentence). endings: (ending, ending_inputs)."""
        sentences = self.compare(pairs) * present[..., None]
        strongest = sentences.amax(dim=1)
        mean = sentences.sum(dim=1) / present.sum(dim=1, keepdim=True)
        hidden = self.combine(torch.cat([strongest, mean, endings], dim=1))
        return Scan(self.score(hidden).squeeze(1), hidden, sentences)
