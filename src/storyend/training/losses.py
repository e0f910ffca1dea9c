"""A model's named loss terms, as one objective to minimise and as figures to report."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import torch

from storyend.errors import StoryEndError
from storyend.models.base import Loss, NeuralModel
from storyend.nn.hardware import Hardware

_BATCH_SIZE = 64


class Diverged(StoryEndError):
    """A loss or a gradient is no longer finite. The run adds the remedy, which depends on what its folder holds."""

    def __init__(self, step: int) -> None:
        super().__init__(f"training diverged at step {step}.")


def objective(terms: dict[str, Loss]) -> torch.Tensor:
    """The weighted sum of the terms' means."""
    weighted = [term.weight * term.total / max(term.count, 1) for term in terms.values() if term.weight]
    return torch.stack(weighted).sum()


@torch.no_grad()
def measure(model: NeuralModel, examples: Sequence[Any], hardware: Hardware, step: int) -> dict[str, float]:
    """Each term's mean over `examples`, and their weighted sum as `loss`. `step` is passed to the model."""
    model.eval()
    totals: dict[str, float] = defaultdict(float)
    counts: Counter[str] = Counter()
    ordered = sorted(examples, key=model.size)
    for start in range(0, len(ordered), _BATCH_SIZE):
        with hardware.autocast():
            batch = model.batch(ordered[start : start + _BATCH_SIZE])
            terms = model(batch, step)
        for name, term in terms.items():
            totals[name] += term.total.item()
            counts[name] += term.count
    figures = {name: total / max(counts[name], 1) for name, total in totals.items()}
    figures["loss"] = sum(terms[name].weight * value for name, value in figures.items())
    if not math.isfinite(figures["loss"]):
        raise Diverged(step)
    return figures


def format_figures(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
