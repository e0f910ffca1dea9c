"""Turns ratings into the paper's Gram and Logic columns, with intervals, paired tests and agreement."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from storyend.metrics.agreement import ordinal_alpha
from storyend.metrics.bootstrap import bootstrap, ratio
from storyend.rating.key import QUESTIONS, Key
from storyend.rating.sheets import Ratings
from storyend.records import Rated, System


def summarise(key: Key, ratings: Ratings) -> Rated:
    """Each system's mean ratings and the raters' agreement, from the `ratings` of sheets that were made with `key`."""
    raters = sorted({key.items[code].rater for code in ratings})
    return Rated(len(key.ids), len(raters), _mean_ratings(key, ratings), _agreement(key, ratings, raters))


def _mean_ratings(key: Key, ratings: Ratings) -> tuple[System, ...]:
    """The bootstrap resamples stories, because the ratings of one story are not independent of each other."""
    # For each story: the sum of the ratings for each question, then the number of ratings.
    count_column = len(QUESTIONS)
    statistics = {system: np.zeros((len(key.ids), count_column + 1)) for system in key.systems}
    for code, answers in ratings.items():
        item = key.items[code]
        for system in item.systems:
            statistics[system][item.story] += (*answers, 1)

    aggregates = {question: ratio(column, count_column, scale=1) for column, question in enumerate(QUESTIONS)}
    all_scores = bootstrap(list(statistics.values()), aggregates)
    return tuple(System(name, scores) for name, scores in zip(statistics, all_scores, strict=True))


def _agreement(key: Key, ratings: Ratings, raters: Sequence[int]) -> dict[str, float | None]:
    # An ending is identified by its story and the first system that wrote it.
    answers_by_ending: dict[tuple[int, str], dict[int, tuple[int, ...]]] = {}
    for code, answers in ratings.items():
        item = key.items[code]
        answers_by_ending.setdefault((item.story, item.systems[0]), {})[item.rater] = answers

    rows = []
    for rater in raters:
        rows.append([answers_by_rater[rater] for answers_by_rater in answers_by_ending.values()])
    table = np.array(rows)  # (rater, ending, question)
    return {question: ordinal_alpha(table[..., column]) for column, question in enumerate(QUESTIONS)}
