"""Scores how an ending's mood follows from the story's (after Chaturvedi et al. 2017)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

_GAIN = 5  # scales the output, so that these few weights can matter after a short fine-tuning


class MoodUnit(nn.Module):
    """A linear score of the ending's sentiment, its strength, and its agreement with the plot's sentiments."""

    def __init__(self, *, sentences: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(sentences + 4))

    def forward(self, plot: Tensor, ending: Tensor) -> Tensor:
        """plot: (ending, sentence) and ending: (ending, 1) are sentiments. Returns (ending,)."""
        plot_signs = torch.stack([plot[:, -1], plot.sum(dim=1)], dim=1).sign()  # the last sentence's, and the whole's
        features = torch.cat([ending, ending.abs(), ending * plot, ending.sign() * plot_signs / 3], dim=1)
        return (_GAIN * features) @ self.weight
