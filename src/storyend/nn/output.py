"""The output layer fused with its cross-entropy loss."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn


def word_losses(output: nn.Linear, states: Tensor, targets: Tensor) -> Tensor:
    """`cross_entropy(output(states), targets, reduction="none")`, for states: (token, width).

    The plain form allocates four (token, vocabulary) tensors, the largest in a training step. This allocates one.
    """
    losses: Tensor = _WordLosses.apply(states, output.weight, output.bias, targets[:, None])  # type: ignore[no-untyped-call]
    return losses


class _WordLosses(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        product = states @ weight.T
        # Every step below works in place on this one tensor.
        logits = product.float().add_(bias)
        logits.sub_(logits.amax(dim=1, keepdim=True))
        target_logits = logits.gather(1, targets)
        exponentials = logits.exp_()
        total = exponentials.sum(dim=1, keepdim=True)
        # `total` times the gradient with respect to the logits. `backward` divides the small tensors instead.
        errors = exponentials.scatter_add_(1, targets, -total).to(product.dtype)
        ctx.save_for_backward(states, weight, errors, total)
        return (total.log() - target_logits).squeeze(1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        states, weight, errors, total = ctx.saved_tensors
        scale = gradient[:, None] / total
        dtype = errors.dtype  # bf16 under autocast
        states_gradient = scale * (errors @ weight.to(dtype))
        weight_gradient = errors.T @ (scale * states).to(dtype)
        bias_gradient = (scale.T.to(dtype) @ errors).squeeze(0)
        return states_gradient, weight_gradient, bias_gradient, None
