"""The output layer and its loss in one pass."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn


def word_losses(output: nn.Linear, states: Tensor, targets: Tensor) -> Tensor:
    """`cross_entropy(output(states), targets, reduction="none")`, for states: (token, width).

    That would fill four (token, vocabulary) tensors, the largest of a training step. This fills one.
    """
    losses: Tensor = _WordLosses.apply(states, output.weight, output.bias, targets[:, None])  # type: ignore[no-untyped-call]
    return losses


class _WordLosses(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        product = states @ weight.T
        logits = product.float().add_(bias)
        wanted = logits.sub_(logits.amax(dim=1, keepdim=True)).gather(1, targets)
        total = logits.exp_().sum(dim=1, keepdim=True)
        # Now `total` times the loss's gradient by the logits; backward divides the small tensors instead.
        errors = logits.scatter_add_(1, targets, -total).to(product.dtype)
        ctx.save_for_backward(states, weight, errors, total)
        return (total.log() - wanted).squeeze(1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        states, weight, errors, total = ctx.saved_tensors
        scale, low = gradient[:, None] / total, errors.dtype
        by_states = scale * (errors @ weight.to(low))
        by_weight = errors.T @ (scale * states).to(low)
        return by_states, by_weight, (scale.T.to(low) @ errors).squeeze(0), None
