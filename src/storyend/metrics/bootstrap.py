"""One seeded bootstrap, which gives every metric its interval and its paired test."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from storyend.records import Score

Statistics = NDArray[np.float64]
# Takes statistics that are summed over the items, (..., statistic), and gives the score, (...).
# The leading axis, where there is one, holds the resamples.
Aggregate = Callable[[Statistics], Statistics]

RESAMPLES = 1000
SEED = 0
_ROUNDING_ERROR = 1e-9


def bootstrap(systems: Sequence[Statistics], aggregates: Mapping[str, Aggregate]) -> list[dict[str, Score]]:
    """Each system's scores, with 95% intervals and paired tests against the first system.

    `systems` has each system's statistics, as (item, statistic). `aggregates` has each metric's aggregate, by name.
    """
    resampled_totals = _resampled_totals(systems)
    scores: list[dict[str, Score]] = [{} for _ in systems]
    for name, aggregate in aggregates.items():
        values = [float(aggregate(statistics.sum(axis=0))) for statistics in systems]
        resampled_values = [aggregate(totals) for totals in resampled_totals]
        for index, (value, resampled) in enumerate(zip(values, resampled_values, strict=True)):
            low, high = confidence_interval(resampled)
            p = None
            if index > 0:
                p = _paired_p_value(value - values[0], resampled - resampled_values[0])
            scores[index][name] = Score(value, low, high, p)
    return scores


def confidence_interval(resampled_values: Statistics) -> tuple[float, float]:
    """The 95% percentile interval of a score's values over the resamples."""
    low, high = np.percentile(resampled_values, [2.5, 97.5]).tolist()
    return low, high


def ratio(numerator: int, denominator: int, scale: float = 100) -> Aggregate:
    """The aggregate that divides one summed statistic by another, given by their columns, times `scale`.

    The denominator is a count, and a count of 0 is taken as 1.
    """

    def aggregate(totals: Statistics) -> Statistics:
        return scale * totals[..., numerator] / np.maximum(totals[..., denominator], 1)

    return aggregate


def mean_scores(name: str, credits: Sequence[Sequence[float]]) -> list[dict[str, Score]]:
    """Each system's mean credit as a percentage, under the key `name`. `credits` is (system, item), from 0 to 1."""
    systems = [np.column_stack([system_credits, np.ones(len(system_credits))]) for system_credits in credits]
    return bootstrap(systems, {name: ratio(0, 1)})


def _resampled_totals(systems: Sequence[Statistics]) -> list[Statistics]:
    """Each system's summed statistics, as (resample, statistic). All share the resamples, which pairs the tests."""
    item_count = len(systems[0])
    side_by_side = np.concatenate(systems, axis=1)
    rng = np.random.default_rng(SEED)
    totals = []
    for _ in range(RESAMPLES):
        drawn_items = rng.integers(item_count, size=item_count)
        times_drawn = np.bincount(drawn_items, minlength=item_count)
        totals.append(times_drawn @ side_by_side)
    return np.split(np.array(totals), len(systems), axis=1)


def _paired_p_value(difference: float, resampled_differences: Statistics) -> float:
    """Two-sided: how often resampling moves the difference by at least its own size. Equal systems get 1."""
    deviations = np.abs(resampled_differences - difference)
    as_extreme = np.sum(deviations >= abs(difference) - _ROUNDING_ERROR)
    return float((1 + as_extreme) / (1 + RESAMPLES))
