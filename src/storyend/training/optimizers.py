"""AdamW, and Muon for the hidden matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from storyend.training.settings import Training

_STEPS = 5


class Muon(Optimizer):
    """Momentum, made orthogonal before each update (Jordan et al. 2024), on AdamW's scale.

    torch's own does that in bf16, which most processors multiply ten times slower than fp32.
    """

    def __init__(self, matrices: Sequence[Tensor], *, factor: float, weight_decay: float) -> None:
        """`factor` multiplies the learning rate: word vectors want smaller steps than these matrices."""
        super().__init__(matrices, {"lr": 0.0, "factor": factor, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            rate = group["lr"] * group["factor"]
            for matrix in group["params"]:
                if matrix.grad is None:
                    continue
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                update = _orthogonal(matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.1), 0.9))
                matrix.mul_(1 - rate * group["weight_decay"])
                matrix.add_(update, alpha=-rate * 0.2 * max(matrix.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1."""
    tall = matrix.shape[0] > matrix.shape[1]
    wide: Tensor = matrix.T if tall else matrix
    wide = wide / (wide.norm() + 1e-12)
    if wide.shape[1] < 4 * len(wide):
        for _ in range(_STEPS):
            wide = _factor(wide @ wide.T) @ wide
    else:
        # Each step multiplies from the left, so a long matrix need only take the product of them all.
        gram = wide @ wide.T
        product = factor = _factor(gram)
        for _ in range(_STEPS - 1):
            gram = factor @ gram @ factor
            factor = _factor(gram)
            product = factor @ product
        wide = product @ wide
    return wide.T if tall else wide


def _factor(gram: Tensor) -> Tensor:
    factor = gram.addmm(gram, gram, beta=-4.7750, alpha=2.0315)
    factor.diagonal().add_(3.4445)
    return factor


def optimizers_for(model: nn.Module, parameters: Sequence[nn.Parameter], training: Training) -> list[Optimizer]:
    tables = {id(module.weight) for module in model.modules() if isinstance(module, nn.Embedding)}

    def is_hidden(parameter: Tensor) -> bool:
        # The smaller side bounds the cost, and a few rows are a classifier rather than a layer.
        return parameter.ndim == 2 and 8 < min(parameter.shape) <= 2048 and id(parameter) not in tables

    hidden = [p for p in parameters if training.optimizer == "muon" and is_hidden(p)]
    taken = {id(parameter) for parameter in hidden}
    groups = [
        {"params": [p for p in parameters if id(p) not in taken and (p.ndim > 1) == decays], "weight_decay": decay}
        for decays, decay in ((True, training.weight_decay), (False, 0.0))
    ]
    adam = AdamW(groups, betas=(0.9, 0.98), fused=True)
    if not hidden:
        return [adam]
    return [adam, Muon(hidden, factor=training.muon_factor, weight_decay=training.weight_decay)]
