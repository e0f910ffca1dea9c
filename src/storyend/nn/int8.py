"""Frozen linear layers that multiply in 8 bits, for training an adapter on an x86 CPU that has no fast bf16.

A transformer's activations have outliers, which would take up the whole 8-bit range. So inputs and weights are first
rotated by the same Hadamard matrix H, as in QuaRot (Ashkboos et al. 2024): x Wᵀ = (x H)(W H)ᵀ.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

_BLOCK = 64  # the number of features that are rotated together
_INPUT_LIMIT = 127
_INPUT_OFFSET = 128  # oneDNN's fast kernels take unsigned inputs
_WEIGHT_LIMIT = 63  # AVX2 adds two products in 16 bits, so larger weights could overflow
_TINY = 1e-30
_CHUNK = 100_000  # the number of inputs that are quantised at once, so that they stay in the cache


def is_supported() -> bool:
    return bool(torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx2"))


@cache
def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix.div(size**0.5)


def _rotated_and_scaled(rows: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """`rows`, (row, feature), rotated and then scaled into ±`limit`; and the scales, (row, 1), that undo the latter."""
    rotated = (rows.reshape(-1, _BLOCK) @ _hadamard(_BLOCK)).view(rows.shape)
    largest = torch.maximum(rotated.amax(dim=1, keepdim=True), -rotated.amin(dim=1, keepdim=True))
    scales = largest.clamp(min=_TINY) / limit
    return rotated.div_(scales), scales


class _Int8Matrix:
    """A matrix W of shape (output, input). Calling it on x, (row, input), gives x Wᵀ."""

    def __init__(self, weight: Tensor) -> None:
        scaled, scales = _rotated_and_scaled(weight.float(), _WEIGHT_LIMIT)
        integers = scaled.round_()
        self.scales = scales.squeeze(1)
        self.zero_points = torch.zeros(len(weight), dtype=torch.long)
        self.offset_correction = -_INPUT_OFFSET * integers.sum(dim=1) * self.scales
        self.packed = torch.ops.onednn.qlinear_prepack(integers.to(torch.int8), None)

    def __call__(self, rows: Tensor) -> Tensor:
        unsigned = torch.empty(rows.shape, dtype=torch.uint8)
        scales = torch.empty(len(rows), 1)
        step = max(_CHUNK // rows.shape[1], 1)
        for start in range(0, len(rows), step):
            chunk = slice(start, start + step)
            scaled, scales[chunk] = _rotated_and_scaled(rows[chunk], _INPUT_LIMIT)
            unsigned[chunk] = scaled.add_(_INPUT_OFFSET + 0.5)  # the cast rounds down
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *(unsigned, 1.0, 0),  # the input, with its scale and zero point
            *(self.packed, self.scales, self.zero_points),
            self.offset_correction,
            *(1.0, 0, torch.float32),  # the output's scale, zero point and type
            *("none", [], ""),  # no activation
        )
        return product.mul_(scales)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, matrix: _Int8Matrix, transposed: _Int8Matrix | None) -> Tensor:
        context.transposed = transposed
        return matrix(rows)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return context.transposed(gradients[0]), None, None


class Int8Linear(nn.Module):
    """Stands in for a frozen `linear`. A gradient can pass through it only if it is `differentiable`."""

    def __init__(self, linear: nn.Linear, *, differentiable: bool) -> None:
        super().__init__()
        weight = linear.weight.detach()
        self.out_features, self.in_features = weight.shape
        self.matrix = _Int8Matrix(weight)
        self.transposed = _Int8Matrix(weight.T.contiguous()) if differentiable else None
        self.bias = None if linear.bias is None else linear.bias.detach().float()
        self.weight = torch.empty(self.out_features, 0)  # some models read its dtype

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, self.in_features)
        product: Tensor = _Product.apply(rows, self.matrix, self.transposed)  # type: ignore[no-untyped-call]
        if self.bias is not None:
            product = product + self.bias
        return product.view(*inputs.shape[:-1], self.out_features)


def quantized(module: nn.Module, *, differentiable: bool) -> nn.Module:
    """An `Int8Linear` for a frozen linear layer whose sizes allow it. Any other module is returned as it is."""
    if type(module) is not nn.Linear or module.weight.requires_grad:
        return module
    if module.in_features % _BLOCK or module.out_features % _BLOCK:
        return module
    return Int8Linear(module, differentiable=differentiable)


def quantize_linears(layer: nn.Module, *, differentiable: bool) -> None:
    """Replaces each linear layer inside `layer` with its `quantized` form."""
    for name, module in list(layer.named_modules()):
        if isinstance(module, nn.Linear):
            layer.set_submodule(name, quantized(module, differentiable=differentiable))
