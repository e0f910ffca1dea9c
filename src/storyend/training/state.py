"""Everything that a stopped run needs to resume, in one file that is replaced atomically."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor, nn
from torch.optim import Optimizer

from storyend.storage.checkpoint import read_tensors, write_tensors

RESUME = "resume.safetensors"
Weights = dict[str, Tensor]


@dataclass
class Progress:
    """How far a run has got. The field names are keys in the resume file."""

    step: int = 0
    best_step: int = 0
    best_figures: dict[str, float] = field(default_factory=dict)
    checks_since_best: int = 0
    seconds: float = 0.0
    processor_seconds: float = 0.0  # CPU time, summed over threads, so other work on the machine does not count


@dataclass
class State:
    """The current `weights`, their moving `average`, the `best` on validation, and the optimizers' `moments`."""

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
        parts = {"weights": self.weights, "average": self.average, "best": self.best, "moments": self.moments}
        tensors = {}
        for part, weights in parts.items():
            for name, tensor in weights.items():
                tensors[f"{part}/{name}"] = tensor
        return tensors

    @classmethod
    def load(cls, folder: Path) -> State:
        """The state saved in `folder`, or a fresh one if there is none."""
        if not (folder / RESUME).exists():
            return cls()
        tensors, progress = read_tensors(folder / RESUME)
        return cls._of(tensors, progress)

    @classmethod
    def from_bytes(cls, data: bytes) -> State:
        progress, _, tensors = data.partition(b"\n")
        return cls._of(safetensors.torch.load(tensors), json.loads(progress))

    @classmethod
    def _of(cls, tensors: Weights, progress: Mapping[str, Any]) -> State:
        state = cls(Progress(**progress))
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            getattr(state, part)[name] = tensor.clone()
        return state


def moments_of(optimizers: Sequence[Optimizer]) -> Weights:
    """The optimizers' state, with keys of the form `optimizer index/parameter index/name`."""
    moments = {}
    for number, optimizer in enumerate(optimizers):
        for parameter, values in optimizer.state_dict()["state"].items():
            for name, value in values.items():
                moments[f"{number}/{parameter}/{name}"] = value
    return moments


def restore_moments(optimizers: Sequence[Optimizer], moments: Mapping[str, Tensor]) -> None:
    """Loads what `moments_of` returned into `optimizers`."""
    states = [optimizer.state_dict() for optimizer in optimizers]
    for key, value in moments.items():
        number, parameter, name = key.split("/")
        states[int(number)]["state"].setdefault(int(parameter), {})[name] = value
    for optimizer, state in zip(optimizers, states, strict=True):
        optimizer.load_state_dict(state)


@contextmanager
def using_weights(model: nn.Module, weights: Weights) -> Iterator[None]:
    """Puts `weights`, which may be only some of the model's, in place for the block."""
    original = copied(model.state_dict())
    model.load_state_dict(weights, strict=False)
    yield
    model.load_state_dict(original)


def copied(weights: Mapping[str, Tensor]) -> Weights:
    """A detached copy on the CPU."""
    return {name: tensor.detach().to("cpu", copy=True) for name, tensor in weights.items()}
