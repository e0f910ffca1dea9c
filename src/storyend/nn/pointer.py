"""A pointer-generator layer, which lets a decoder copy a word of the story."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid


class Pointer(nn.Module):
    """P(w) = g P_vocabulary(w) + (1 - g) (the attention on the positions of w in the story)."""

    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width)
        self.gate = nn.Linear(2 * width, 1)

    def forward(self, states: Tensor, words: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """states: (story, position, width); words: (story, word, width); present: (story, word).

        Returns log g: (story, position), and each word's share of 1 - g: (story, position, word).
        """
        scores = self.query(states) @ words.transpose(1, 2) / words.shape[2] ** 0.5
        attention = scores.float().masked_fill(~present[:, None], -torch.inf).softmax(dim=2)
        gate = self.gate(torch.cat([states, attention @ words], dim=2)).float()
        return logsigmoid(gate).squeeze(2), attention * (-gate).sigmoid()
