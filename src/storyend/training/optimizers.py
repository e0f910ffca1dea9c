"""AdamW, and Muon for the hidden matrices."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from storyend.training.settings import Training

_NEWTON_SCHULZ_STEPS = 5


class Muon(Optimizer):
    """Orthogonalised Nesterov momentum (Jordan et al. 2024), scaled to match AdamW's updates.

    `torch.optim.Muon` orthogonalises in bf16, which most CPUs multiply ten times slower than fp32.
    """

    def __init__(self, matrices: Sequence[Tensor], *, factor: float, weight_decay: float) -> None:
        """`factor` multiplies the learning rate: word vectors need smaller steps than these matrices."""
        super().__init__(matrices, {"lr": 0.0, "factor": factor, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            learning_rate = group["lr"] * group["factor"]
            for matrix in group["params"]:
                if matrix.grad is None:
                    continue
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 0.1)
                update = _orthogonal(matrix.grad.lerp(momentum, 0.9))
                matrix.mul_(1 - learning_rate * group["weight_decay"])
                matrix.add_(update, alpha=-learning_rate * 0.2 * max(matrix.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Brings every singular value near 1, by Newton-Schulz steps X <- (a I + b G + c G G) X, where G = X X'."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    wide: Tensor = matrix.T if is_tall else matrix
    wide = wide / (wide.norm() + 1e-12)
    if wide.shape[1] < 4 * len(wide):
        for _ in range(_NEWTON_SCHULZ_STEPS):
            wide = _step_factor(wide @ wide.T) @ wide
    else:
        # Each step multiplies X from the left, so a very wide X is multiplied only once, by the steps' product.
        gram = wide @ wide.T
        factor = _step_factor(gram)
        product = factor
        for _ in range(_NEWTON_SCHULZ_STEPS - 1):
            gram = factor @ gram @ factor
            factor = _step_factor(gram)
            product = factor @ product
        wide = product @ wide
    return wide.T if is_tall else wide


def _step_factor(gram: Tensor) -> Tensor:
    """a I + b G + c G G."""
    factor = gram.addmm(gram, gram, beta=-4.7750, alpha=2.0315)
    factor.diagonal().add_(3.4445)
    return factor


def optimizers_for(model: nn.Module, parameters: Sequence[nn.Parameter], training: Training) -> list[Optimizer]:
    """AdamW for `parameters` of `model`, followed by Muon for the hidden matrices if `training` asks for it."""
    embeddings = {id(module.weight) for module in model.modules() if isinstance(module, nn.Embedding)}

    def is_hidden_matrix(parameter: Tensor) -> bool:
        # The smaller side determines Muon's cost, and a matrix with only a few rows is a classifier.
        return parameter.ndim == 2 and 8 < min(parameter.shape) <= 2048 and id(parameter) not in embeddings

    for_muon, with_decay, without_decay = [], [], []
    for parameter in parameters:
        if training.optimizer == "muon" and is_hidden_matrix(parameter):
            for_muon.append(parameter)
        elif parameter.ndim > 1:
            with_decay.append(parameter)
        else:
            without_decay.append(parameter)

    groups = [
        {"params": with_decay, "weight_decay": training.weight_decay},
        {"params": without_decay, "weight_decay": 0.0},
    ]
    optimizers: list[Optimizer] = [AdamW(groups, betas=(0.9, 0.98), fused=True)]
    if for_muon:
        optimizers.append(Muon(for_muon, factor=training.muon_factor, weight_decay=training.weight_decay))
    return optimizers
