"""Faster linear layers for inference on x86 CPUs: each weight matrix is packed once for oneDNN."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from storyend.nn.hardware import Hardware

_MIN_WEIGHTS = 2**16  # in a smaller matrix, the overhead of the call outweighs the gain
_ROWS = 64  # the number of input rows that the packing is tuned for


class PackedLinear(nn.Module):
    """A frozen linear layer. `nn.Linear` repacks its matrix at every call, which costs as much as dozens of rows."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.out_features, self.in_features = weight.shape
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), _ROWS)
        self.bias = None if bias is None else bias.detach()
        self.weight = weight.new_empty(self.out_features, 0)  # some models read its dtype

    def forward(self, inputs: Tensor) -> Tensor:
        if not inputs.numel():
            return inputs.new_empty(*inputs.shape[:-1], self.out_features)
        rows = inputs.reshape(-1, self.in_features)
        count = len(rows)
        # oneDNN caches a kernel of about 700 KB for each input shape, so the row count is rounded up to a few sizes.
        multiple = min(2 ** max(count.bit_length() - 3, 0), _ROWS)
        padding = -count % multiple
        if padding:
            rows = pad(rows, (0, 0, 0, padding))
        product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, self.packed, self.bias, "none", [], "")
        return product[:count].view(*inputs.shape[:-1], self.out_features)


def pack_products(network: nn.Module, hardware: Hardware) -> None:
    """Replaces the large linear layers of `network` with `PackedLinear`, if `hardware` is an AVX2 CPU in fp32.

    Afterwards the network cannot be trained, saved or moved to another device.
    """
    supported = torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx2")
    if not (supported and hardware.device.type == "cpu" and hardware.precision == "fp32"):
        return
    # GPT-2's `Conv1D` is a linear layer with its matrix transposed.
    names = [name for name, module in network.named_modules() if type(module).__name__ in ("Linear", "Conv1D")]
    for name in names:
        module: Any = network.get_submodule(name)
        if module.weight.numel() >= _MIN_WEIGHTS:
            weight = module.weight if isinstance(module, nn.Linear) else module.weight.T
            network.set_submodule(name, PackedLinear(weight, module.bias))
