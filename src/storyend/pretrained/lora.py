"""LoRA (Hu et al. 2022), by PEFT, on a network's upper layers."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn


def layers_of(network: Any) -> tuple[str, list[nn.Module]]:
    """The name of the network's one stack of layers, and those. Any other shape of network gives no layers."""
    count = getattr(network.config, "num_hidden_layers", None)
    stacks = [(name, part) for name, part in network.named_modules() if isinstance(part, nn.ModuleList)]
    found = [(name, list(part)) for name, part in stacks if len(part) == count]
    return found[0] if len(found) == 1 else ("", [])


def add_lora(network: Any, *, rank: int, layers: int) -> None:
    """Adapts every matrix of the top `layers`. The backward pass stops there, which is what saves time."""
    from peft import LoraConfig, inject_adapter_in_model
    from transformers.pytorch_utils import Conv1D

    stack, found = layers_of(network)
    tops = tuple(f"{stack}.{index}." for index in range(len(found))[-layers:]) or (f"{network.base_model_prefix}.",)
    targets = {
        name: module
        for name, module in network.named_modules()
        if name.startswith(tops) and isinstance(module, nn.Linear | Conv1D)
    }
    transposed = any(isinstance(module, Conv1D) for module in targets.values())
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=list(targets), fan_in_fan_out=transposed)
    with torch.random.fork_rng(devices=[]):
        inject_adapter_in_model(config, network)


def merge_lora(network: Any) -> None:
    """Adds each adapter to its matrix, after which it costs nothing, and cannot be trained."""
    for name, module in list(network.named_modules()):
        if hasattr(module, "lora_A"):
            module.merge()
            network.set_submodule(name, module.get_base_layer())
