"""Cross-validation, for data too scarce to hold any of it out."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean
from typing import TypeVar

from storyend.models.base import NeuralModel, Stage
from storyend.training.folder import FOLDS
from storyend.training.loop import Loop
from storyend.training.losses import format_figures, measure
from storyend.training.settings import Training
from storyend.training.state import Progress, copied

log = logging.getLogger(__name__)
_Item = TypeVar("_Item")


def folds_of(items: Sequence[_Item], training: Training) -> Iterator[tuple[list[_Item], list[_Item]]]:
    """For each of `training.folds` folds: the items to train on, and the items held out."""
    count = training.folds or 1
    shuffled = Random(training.seed).sample(list(items), len(items))
    for fold in range(count):
        kept = [item for index, item in enumerate(shuffled) if index % count != fold]
        yield kept, shuffled[fold::count]


def mean_figures(folds: Iterable[dict[str, float]]) -> dict[str, float]:
    """Each figure's mean over the folds."""
    figures = list(folds)
    means = {}
    for name in figures[0]:
        means[name] = fmean(fold[name] for fold in figures)
    return means


def cross_validate(
    model: NeuralModel, stages: Sequence[Stage], training: Training, folder: Path, make_loop: Callable[[Path], Loop]
) -> Progress:
    """Trains with each fold held out in turn, then on all the data. Figures and calibration use the held-out folds.

    Pre-training does not depend on the folds, so it runs once. There is no early stopping, which would leak
    the held-out data. `make_loop` returns a loop that keeps its state in the folder that it is given.
    """
    *pretraining, last_stage = stages
    pretraining_seconds = 0.0
    if pretraining:
        pretraining_seconds = make_loop(folder / FOLDS / "start").run(pretraining, []).seconds
    initial_weights = copied(model.state_dict())

    figures, outcomes = [], []
    for number, (kept, held_out) in enumerate(folds_of(last_stage.examples, training), start=1):
        loop = make_loop(folder / FOLDS / str(number))
        fold_progress = loop.run([replace(last_stage, examples=kept)], [])
        fold_figures = measure(model, held_out, loop.hardware, fold_progress.step)
        figures.append(fold_figures)
        outcomes += model.outcomes(held_out)
        log.info("fold %d: %s", number, format_figures(fold_figures))
        model.load_state_dict(initial_weights)

    progress = make_loop(folder).run([last_stage], [])
    model.eval().calibrate(outcomes)
    return replace(progress, best_figures=mean_figures(figures), seconds=pretraining_seconds + progress.seconds)
