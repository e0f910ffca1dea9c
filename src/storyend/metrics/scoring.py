"""Scores systems with a table of metrics."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from storyend.errors import StoryEndError
from storyend.metrics.base import CorpusMetric, Item, ItemT, Metric, TableEntry
from storyend.metrics.bootstrap import Aggregate, Statistics, bootstrap, run_slices
from storyend.metrics.conventions import CONVENTIONS
from storyend.records import Score


def ending_items(
    stories: Sequence[str], systems: Sequence[Sequence[str]], references: Sequence[Sequence[str]], convention: str
) -> list[list[Item]]:
    """Each system's items.

    `stories` has each story's text, `systems` each system's output for each story, and `references` each story's
    reference endings. `convention` names the tokeniser.
    """
    tokenise = CONVENTIONS[convention]
    reference_tokens = []
    for story_references in references:
        reference_tokens.append(tuple(tuple(tokenise(text)) for text in story_references))

    items_by_system = []
    for outputs in systems:
        items = []
        for story, output, texts, tokens in zip(stories, outputs, references, reference_tokens, strict=True):
            items.append(Item(story, output, tuple(texts), tuple(tokenise(output)), tokens))
        items_by_system.append(items)
    return items_by_system


def score_systems(
    runs: Sequence[Sequence[ItemT]], metrics: Mapping[str, TableEntry[ItemT]], seeds: Sequence[int] | None = None
) -> list[dict[str, Score]]:
    """Each system's scores, in the order of `metrics`.

    `runs` has each run's items, for the same stories. `seeds` is as for `bootstrap`: by default, a run is a system.
    """
    seeds = seeds or [1] * len(runs)
    resampled_metrics = {name: metric for name, metric in metrics.items() if isinstance(metric, Metric)}
    resampled_scores = _resampled_scores(runs, resampled_metrics, seeds)

    scores_by_system = []
    for index, system in enumerate(run_slices(seeds)):
        scores = {}
        for name, metric in metrics.items():
            if isinstance(metric, CorpusMetric):
                values = tuple(float(metric.score(items)) for items in runs[system])
                scores[name] = Score(fmean(values), seeds=values if len(values) > 1 else ())
            else:
                scores[name] = resampled_scores[index][name]
        scores_by_system.append(scores)
    return scores_by_system


def _resampled_scores(
    runs: Sequence[Sequence[ItemT]], metrics: Mapping[str, Metric[ItemT]], seeds: Sequence[int]
) -> list[dict[str, Score]]:
    """Lays all the metrics' statistics side by side, so that one bootstrap serves them all."""
    if not metrics:
        return []
    blocks = []
    columns_by_function: dict[Callable[[Sequence[ItemT]], ArrayLike], slice] = {}
    column_count = 0
    aggregates = {}
    for name, metric in metrics.items():
        if metric.statistics not in columns_by_function:
            block = _checked_statistics(name, metric, runs)
            blocks.append(block)
            columns_by_function[metric.statistics] = slice(column_count, column_count + block.shape[-1])
            column_count += block.shape[-1]
        aggregates[name] = _checked_aggregate(name, metric, columns_by_function[metric.statistics])
    statistics = np.concatenate(blocks, axis=-1)
    scores_by_system = bootstrap(list(statistics), aggregates, seeds)
    for scores, system in zip(scores_by_system, run_slices(seeds), strict=True):
        for name, aggregate in aggregates.items():
            with np.errstate(all="ignore"):  # a user's aggregate may have no value for one item alone
                item_scores = np.mean([aggregate(run) for run in statistics[system]], axis=0)
            scores[name] = replace(scores[name], items=tuple(item_scores.tolist()))
    return scores_by_system


def _checked_statistics(name: str, metric: Metric[ItemT], systems: Sequence[Sequence[ItemT]]) -> Statistics:
    """The metric's statistics, as (system, item, statistic)."""
    rows_by_system = [metric.statistics(items) for items in systems]
    wrong_shape = f"the metric {name} has statistics of the wrong shape. Return one row of numbers for each item."
    try:
        statistics = np.array(rows_by_system, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise StoryEndError(wrong_shape) from error
    if statistics.shape[:-1] != (len(systems), len(systems[0])):
        raise StoryEndError(wrong_shape)

    is_finite = np.isfinite(statistics).all(axis=(0, 2))
    if not is_finite.all():
        item_number = int(np.argmin(is_finite)) + 1
        raise StoryEndError(f"the metric {name} has no value for item {item_number}. Return a finite number for it.")
    return statistics


def _checked_aggregate(name: str, metric: Metric[ItemT], columns: slice) -> Aggregate:
    """The metric's aggregate, reading its own `columns` of all the metrics' statistics."""

    def aggregate(totals: Statistics) -> Statistics:
        values = metric.aggregate(totals[..., columns])
        if np.shape(values) != totals.shape[:-1]:
            raise StoryEndError(
                f"the metric {name} does not give one score for each resample. "
                "In its aggregate, take a statistic as totals[..., column]."
            )
        return values

    return aggregate
