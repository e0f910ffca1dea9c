"""Faster products with frozen matrices on x86 processors, by packing each once for oneDNN."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from storyend.nn.hardware import Hardware

_SMALLEST = 2**16  # weights; below that, a call's own cost outweighs the gain
_ROWS = 64  # what the packing is tuned for


class PackedLinear(nn.Module):
    """`nn.Linear` would pack its matrix anew for every product, which costs as much as a few dozen rows."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.out_features, self.in_features = weight.shape
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), _ROWS)
        self.bias = None if bias is None else bias.detach()
        self.weight = weight.new_empty(self.out_features, 0)  # some models ask it for their precision

    def forward(self, inputs: Tensor) -> Tensor:
        if not inputs.numel():
            return inputs.new_empty(*inputs.shape[:-1], self.out_features)
        rows = inputs.reshape(-1, self.in_features)
        count = len(rows)
        # oneDNN keeps a kernel of some 700 KB for each shape that it meets, so rows are rounded up to a few counts.
        if spare := -count % min(2 ** max(count.bit_length() - 3, 0), _ROWS):
            rows = pad(rows, (0, 0, 0, spare))
        product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, self.packed, self.bias, "none", [], "")
        return product[:count].view(*inputs.shape[:-1], self.out_features)


def pack_products(network: nn.Module, hardware: Hardware) -> None:
    """The network can no longer be trained, saved or moved."""
    able = torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx2")
    if not (able and hardware.device.type == "cpu" and hardware.precision == "fp32"):
        return
    # GPT-2's `Conv1D` is a linear layer with its matrix transposed.
    for name in [name for name, module in network.named_modules() if type(module).__name__ in ("Linear", "Conv1D")]:
        module: Any = network.get_submodule(name)
        if module.weight.numel() >= _SMALLEST:
            weight = module.weight if isinstance(module, nn.Linear) else module.weight.T
            network.set_submodule(name, PackedLinear(weight, module.bias))
