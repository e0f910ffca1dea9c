"""Ratings to the paper's Gram and Logic columns, with intervals, paired tests and agreement."""

from __future__ import annotations

import numpy as np

from storyend.metrics.agreement import ordinal_alpha
from storyend.metrics.bootstrap import bootstrap, ratio
from storyend.rating.key import QUESTIONS, Key
from storyend.rating.sheets import Ratings
from storyend.records import Rated, System


def summarise(key: Key, ratings: Ratings) -> Rated:
    """Stories are what is resampled: the raters of one story are not independent draws."""
    raters = sorted({key.items[code].rater for code in ratings})
    sums = {system: np.zeros((len(key.ids), len(QUESTIONS) + 1)) for system in key.systems}
    by_ending: dict[tuple[int, str], dict[int, tuple[int, ...]]] = {}
    for code, answers in ratings.items():
        item = key.items[code]
        by_ending.setdefault((item.story, item.systems[0]), {})[item.rater] = answers
        for system in item.systems:
            sums[system][item.story] += (*answers, 1)
    metrics = {question: ratio(column, len(QUESTIONS), scale=1) for column, question in enumerate(QUESTIONS)}
    systems = tuple(map(System, sums, bootstrap(list(sums.values()), metrics)))
    table = np.array([[own[rater] for own in by_ending.values()] for rater in raters])
    agreement = {question: ordinal_alpha(table[..., column]) for column, question in enumerate(QUESTIONS)}
    return Rated(len(key.ids), len(raters), systems, agreement)
