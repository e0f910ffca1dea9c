"""One seeded bootstrap, which gives every metric its interval and its paired test."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from storyend.records import Score

Statistics = NDArray[np.float64]
# Takes statistics that are summed over the items, (..., statistic), and gives the score, (...).
# The leading axis, where there is one, holds the resamples.
Aggregate = Callable[[Statistics], Statistics]

RESAMPLES = 1000
SEED = 0
SMALLEST_P = 1 / (1 + RESAMPLES)
_ROUNDING_ERROR = 1e-9


def bootstrap(
    runs: Sequence[Statistics], aggregates: Mapping[str, Aggregate], seeds: Sequence[int] | None = None
) -> list[dict[str, Score]]:
    """Each system's scores, with 95% intervals and paired tests against the first system.

    Args:
        runs: Each run's statistics, as (item, statistic).
        aggregates: Each metric's aggregate, by name.
        seeds: How many of the runs, in order, belong to each system; by default, one. A system's score is the mean
            of its runs' scores, and its runs are resampled as well as the items.
    """
    systems = run_slices(seeds or [1] * len(runs))
    resampled_totals = _resampled_totals(runs)
    run_weights = _resampled_runs(systems)
    scores: list[dict[str, Score]] = [{} for _ in systems]
    for name, aggregate in aggregates.items():
        run_values = np.array([aggregate(statistics.sum(axis=0)) for statistics in runs], dtype=np.float64)
        weighted_values = run_weights * np.array([aggregate(totals) for totals in resampled_totals])
        values = np.array([run_values[system].mean() for system in systems])
        resampled = np.array([weighted_values[system].sum(axis=0) for system in systems])  # (system, resample)
        p_values = [(None, None), *_paired_tests(values[1:] - values[0], resampled[1:] - resampled[0])]
        for index, system in enumerate(systems):
            low, high = confidence_interval(resampled[index])
            by_seed = tuple(run_values[system].tolist())
            scores[index][name] = Score(
                float(values[index]), low, high, *p_values[index], seeds=by_seed if len(by_seed) > 1 else ()
            )
    return scores


def run_slices(seeds: Sequence[int]) -> list[slice]:
    """Where each system's runs are among all the runs, given how many it has."""
    return [slice(start, stop) for start, stop in pairwise(accumulate(seeds, initial=0))]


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


def _resampled_runs(systems: Sequence[slice]) -> Statistics:
    """Each run's weight in its system's mean, as (run, resample). A system's only run always has the weight 1."""
    rng = np.random.default_rng(SEED + 1)
    weights = []
    for system in systems:
        count = system.stop - system.start
        times_drawn = rng.multinomial(count, [1 / count] * count, size=RESAMPLES)
        weights.append(times_drawn.T / count)
    return np.concatenate(weights)


def _paired_tests(differences: Statistics, resampled_differences: Statistics) -> list[tuple[float, float]]:
    """Each difference's two-sided p-value, alone and adjusted for the number of tests. Equal systems get 1.

    `resampled_differences` is (test, resample). The adjustment is Romano and Wolf's step-down: from the clearest
    difference on, each is compared with the largest deviation among the tests that are left, in standard errors.
    Unlike Holm's, it can reach the smallest p-value however many tests there are.
    """
    sizes = np.abs(differences) - _ROUNDING_ERROR
    deviations = np.abs(resampled_differences - differences[:, None])
    standard_errors = np.maximum(resampled_differences.std(axis=1), _ROUNDING_ERROR)
    standard_sizes = sizes / standard_errors
    standard_deviations = deviations / standard_errors[:, None]

    clearest_first = np.argsort(-standard_sizes).tolist()
    p_values = {}
    adjusted = 0.0
    for rank, test in enumerate(clearest_first):
        p = _p_value(deviations[test], sizes[test])
        largest_deviations = standard_deviations[clearest_first[rank:]].max(axis=0)
        adjusted = max(adjusted, p, _p_value(largest_deviations, standard_sizes[test]))
        p_values[test] = (p, adjusted)
    return [p_values[test] for test in sorted(p_values)]


def _p_value(deviations: Statistics, size: float) -> float:
    """How often resampling moves a difference by at least its own size."""
    return float((1 + np.sum(deviations >= size)) / (1 + RESAMPLES))
