"""How far raters agree with each other, and how far a score agrees with raters."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from storyend.metrics.bootstrap import RESAMPLES, SEED, confidence_interval
from storyend.records import Score


def ordinal_alpha(ratings: NDArray[np.int_]) -> float | None:
    """Krippendorff's alpha of `ratings`, as (rater, item). `None` for one rater, or where all ratings are the same."""
    import krippendorff

    if len(ratings) < 2 or ratings.min() == ratings.max():
        return None
    return float(krippendorff.alpha(reliability_data=ratings, level_of_measurement="ordinal"))


def spearman(scores: Sequence[float], votes: Sequence[float]) -> Score:
    """The rank correlation between a model's `scores` and people's `votes` for the same items, with its interval."""
    from scipy.stats import spearmanr

    pairs = np.column_stack([scores, votes])
    resamples = np.random.default_rng(SEED).integers(len(pairs), size=(RESAMPLES, len(pairs)))
    correlations = np.array([spearmanr(pairs[rows]).statistic for rows in resamples])
    low, high = confidence_interval(correlations)
    return Score(float(spearmanr(pairs).statistic), low, high)
