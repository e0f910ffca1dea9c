"""Cross-validation, for data too scarce to hold any of it out."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from storyend.models.base import NeuralModel, Stage
from storyend.training.loop import Loop
from storyend.training.losses import measure
from storyend.training.settings import Training
from storyend.training.state import Progress, copied

log = logging.getLogger(__name__)


def folds_of(items: Sequence[Any], training: Training) -> Iterator[tuple[list[Any], list[Any]]]:
    """For each fold: what is kept, and what is held out."""
    count = training.folds or 1
    shuffled = Random(training.seed).sample(list(items), len(items))
    for fold in range(count):
        yield [item for place, item in enumerate(shuffled) if place % count != fold], shuffled[fold::count]


def mean_figures(folds: Iterable[dict[str, float]]) -> dict[str, float]:
    figures = list(folds)
    return {name: fmean(fold[name] for fold in figures) for name in figures[0]}


def cross_validate(
    model: NeuralModel, stages: Sequence[Stage], training: Training, folder: Path, loop: Callable[[Path], Loop]
) -> Progress:
    """Trains on all folds but one in turn, then on all. Figures and calibration are the held-out folds'.

    Pre-training does not depend on the folds, so it runs once. Nothing stops early: that would peek.
    """
    *before, last = stages
    seconds = loop(folder / "folds" / "start").run(before, []).seconds if before else 0.0
    start = copied(model.state_dict())
    figures, outcomes = [], []
    for number, (kept, held) in enumerate(folds_of(last.examples, training), start=1):
        fold = loop(folder / "folds" / str(number))
        figures.append(measure(model, held, fold.hardware, fold.run([replace(last, examples=kept)], []).step))
        outcomes += model.outcomes(held)
        log.info("fold %d: %s", number, ", ".join(f"{name} {value:.4g}" for name, value in figures[-1].items()))
        model.load_state_dict(start)
    progress = loop(folder).run([last], [])
    model.eval().calibrate(outcomes)
    return replace(progress, best_figures=mean_figures(figures), seconds=seconds + progress.seconds)
