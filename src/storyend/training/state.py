"""All that a stopped run needs in order to go on, in one file that is replaced whole."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor
from torch.optim import Optimizer

from storyend.storage.checkpoint import read_tensors, write_tensors

RESUME = "resume.safetensors"
Weights = dict[str, Tensor]


@dataclass
class Progress:
    step: int = 0
    best_step: int = 0
    best_figures: dict[str, float] = field(default_factory=dict)
    checks_since_best: int = 0
    seconds: float = 0.0
    processor_seconds: float = 0.0  # summed over threads, so other work on the machine does not count


@dataclass
class State:
    progress: Progress = field(default_factory=Progress)
    weights: Weights = field(default_factory=dict)
    average: Weights = field(default_factory=dict)
    best: Weights = field(default_factory=dict)
    moments: Weights = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        write_tensors(folder / RESUME, self._tensors(), asdict(self.progress))

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self.progress)).encode() + b"\n" + safetensors.torch.save(self._tensors())

    def _tensors(self) -> Weights:
        parts = {part: value for part, value in vars(self).items() if part != "progress"}
        return {f"{part}/{name}": tensor for part, named in parts.items() for name, tensor in named.items()}

    @classmethod
    def load(cls, folder: Path) -> State:
        """A fresh state where nothing was saved."""
        return cls._of(*read_tensors(folder / RESUME)) if (folder / RESUME).exists() else cls()

    @classmethod
    def from_bytes(cls, data: bytes) -> State:
        progress, _, tensors = data.partition(b"\n")
        return cls._of(safetensors.torch.load(tensors), json.loads(progress))

    @classmethod
    def _of(cls, tensors: Weights, progress: Any) -> State:
        state = cls(Progress(**progress))
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            getattr(state, part)[name] = tensor.clone()
        return state


def moments_of(optimizers: Sequence[Optimizer]) -> Weights:
    return {
        f"{number}/{parameter}/{name}": value
        for number, optimizer in enumerate(optimizers)
        for parameter, values in optimizer.state_dict()["state"].items()
        for name, value in values.items()
    }


def restore_moments(optimizers: Sequence[Optimizer], moments: Mapping[str, Tensor]) -> None:
    stored = [optimizer.state_dict() for optimizer in optimizers]
    for key, value in moments.items():
        number, parameter, name = key.split("/")
        stored[int(number)]["state"].setdefault(int(parameter), {})[name] = value
    for optimizer, state in zip(optimizers, stored, strict=True):
        optimizer.load_state_dict(state)


def copied(weights: Mapping[str, Tensor]) -> Weights:
    return {name: tensor.detach().to("cpu", copy=True) for name, tensor in weights.items()}
