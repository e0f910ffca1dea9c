"""The metric `fit`: the mean of the fit that `review` gives each ending. It needs no reference."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import cache

from storyend.inference.judge import Judge
from storyend.inference.reviewing import is_calibrated, uncalibrated_warning
from storyend.metrics.base import Item, Metric
from storyend.metrics.table import MODEL_METRICS
from storyend.records import Review

log = logging.getLogger(__name__)


def fit_metric(judge: Judge) -> Metric[Item]:
    """An ending that cannot be reviewed, such as an empty one, has a fit of 0."""
    warn_once = cache(log.warning)

    def statistics(items: Sequence[Item]) -> list[tuple[float, int]]:
        rows = []
        for review in judge.review_many((item.story, [item.output]) for item in items):
            assert isinstance(review, Review)
            if not is_calibrated(review):
                warn_once("%s", uncalibrated_warning(judge.name))
            rows.append((review.endings[0].fit or 0.0, 1))
        return rows

    return MODEL_METRICS["fit"].computed_by(statistics)
