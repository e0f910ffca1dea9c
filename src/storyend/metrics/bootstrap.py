"""One seeded bootstrap for every metric and every system."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from storyend.records import Score

Counts = NDArray[np.float64]
Metric = Callable[[Counts], Counts]  # (..., count) summed over items, to (...)

RESAMPLES = 1000
SEED = 0


def bootstrap(systems: Sequence[Counts], metrics: Mapping[str, Metric]) -> list[dict[str, Score]]:
    """systems: each one's (item, count). All are resampled alike, which is what pairs the tests."""
    items = len(systems[0])
    stacked = np.concatenate(systems, axis=1)
    chance = np.random.default_rng(SEED)
    sums = np.array(
        [np.bincount(chance.integers(items, size=items), minlength=items) @ stacked for _ in range(RESAMPLES)]
    )
    resampled = np.split(sums, len(systems), axis=1)
    scores: list[dict[str, Score]] = [{} for _ in systems]
    for name, metric in metrics.items():
        values = [float(metric(counts.sum(axis=0))) for counts in systems]
        draws = [metric(counts) for counts in resampled]
        for index, (value, drawn) in enumerate(zip(values, draws, strict=True)):
            low, high = np.percentile(drawn, [2.5, 97.5]).tolist()
            p = _paired(value - values[0], drawn - draws[0]) if index else None
            scores[index][name] = Score(value, low, high, p)
    return scores


def _paired(difference: float, drawn: Counts) -> float:
    """Two-sided: how often chance alone moves the difference by as much as its size. Equal systems get 1."""
    return float((1 + np.sum(np.abs(drawn - difference) >= abs(difference) - 1e-9)) / (1 + RESAMPLES))


def ratio(part: int, whole: int, scale: float = 100) -> Metric:
    return lambda counts: scale * counts[..., part] / np.maximum(counts[..., whole], 1)


def mean_scores(name: str, credits: Sequence[Sequence[float]]) -> list[dict[str, Score]]:
    """For a metric that is each system's mean credit an item, from 0 to 1."""
    return bootstrap([np.column_stack([each, np.ones(len(each))]) for each in credits], {name: ratio(0, 1)})
