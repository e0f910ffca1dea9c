"""Scores how an ending's mood follows from the story's (after Chaturvedi et al. 2017)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

_GAIN = 5  # lets so few weights grow as far as they must in a short fine-tuning


class MoodUnit(nn.Module):
    def __init__(self, *, sentences: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(sentences + 4))

    def forward(self, plot: Tensor, ending: Tensor) -> Tensor:
        """plot: (ending, sentence) and ending: (ending, 1) are sentiments. Returns (ending,)."""
        leanings = torch.stack([plot[:, -1], plot.sum(dim=1)], dim=1).sign()
        return (
            _GAIN * torch.cat([ending, ending.abs(), ending * plot, ending.sign() * leanings / 3], dim=1) @ self.weight
        )
