"""LoRA (Hu et al. 2022), by PEFT, on a network's upper layers."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

_MAMBAS = ("falcon_h1", "falcon_mamba", "mamba", "mamba2")
_READ_BY_MAMBA = (".dt_proj", ".out_proj")  # it reads these layers' matrices, and would bypass an adapter


def layers_of(network: Any) -> tuple[str, list[nn.Module]]:
    """The name and the layers of a transformers network's stack. Both are empty unless it has exactly one stack."""
    layer_count = getattr(network.config, "num_hidden_layers", None)
    stacks = []
    for name, module in network.named_modules():
        if isinstance(module, nn.ModuleList) and len(module) == layer_count:
            stacks.append((name, list(module)))
    return stacks[0] if len(stacks) == 1 else ("", [])


def add_lora(network: Any, *, rank: int, layers: int) -> None:
    """Adds an adapter of `rank` to every matrix of the top `layers`. The backward pass stops there, to save time."""
    from peft import LoraConfig, inject_adapter_in_model
    from transformers.pytorch_utils import Conv1D

    stack_name, stack = layers_of(network)
    if stack:
        prefixes = tuple(f"{stack_name}.{index}." for index in range(len(stack))[-layers:])
    else:
        prefixes = (f"{network.base_model_prefix}.",)
    targets = {
        name: module
        for name, module in network.named_modules()
        if name.startswith(prefixes) and isinstance(module, nn.Linear | Conv1D)
    }
    if network.config.model_type in _MAMBAS:
        targets = {name: module for name, module in targets.items() if not name.endswith(_READ_BY_MAMBA)}
    transposed = any(isinstance(module, Conv1D) for module in targets.values())
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=list(targets), fan_in_fan_out=transposed)
    with torch.random.fork_rng(devices=[]):
        inject_adapter_in_model(config, network)


def merge_lora(network: Any) -> None:
    """Merges each adapter into its matrix. It then costs nothing at inference, and can no longer be trained."""
    for name, module in list(network.named_modules()):
        if hasattr(module, "lora_A"):
            module.merge()
            network.set_submodule(name, module.get_base_layer())
