"""chrF: sacreBLEU's F-score of character n-grams, with its defaults, on the raw text."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from sacrebleu.metrics.chrf import CHRF as Chrf

from storyend.metrics.base import Item, Metric
from storyend.metrics.bootstrap import Statistics

# sacreBLEU has no public way to the counts of one item. Its own bootstrap calls the two methods used here.
_SCORER = Chrf()


def character_counts(items: Sequence[Item]) -> list[list[int]]:
    """For each item and order: the n-grams of the output, those of its closest reference, and the matches."""
    rows = []
    for item in items:
        rows += _SCORER._extract_corpus_statistics([item.output], [[reference] for reference in item.references])
    return rows


def corpus_chrf(totals: Statistics) -> Statistics:
    rows = totals.reshape(-1, totals.shape[-1]).astype(int).tolist()
    scores = [_SCORER._compute_score_from_stats(row).score for row in rows]
    return np.reshape(scores, totals.shape[:-1])


CHRF = Metric("chrF", character_counts, corpus_chrf)
