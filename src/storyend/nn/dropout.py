"""Dropout that is fast on a CPU."""

from __future__ import annotations

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Uses each random 64-bit number for four elements. torch draws one per element, which is three times slower."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.device.type == "cpu"):
            return super().forward(input)
        bits = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: input.numel()].view(input.shape)
        threshold = round(self.p * 2**16) - 2**15  # the draws are uniform from -2**15 to 2**15 - 1
        kept = draws >= threshold
        return input * kept.to(input.dtype).mul_(1 / (1 - self.p))
