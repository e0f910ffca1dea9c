"""Dropout that is cheap on a processor."""

from __future__ import annotations

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Cuts each random 64-bit number in four: torch draws one for every element, a third as fast."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.device.type == "cpu"):
            return super().forward(input)
        bits = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: input.numel()].view(input.shape)
        kept = draws >= round(self.p * 2**16) - 2**15
        return input * kept.to(input.dtype).mul_(1 / (1 - self.p))
