"""How far raters agree with each other, and a score with raters."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from storyend.metrics.bootstrap import RESAMPLES, SEED
from storyend.records import Score


def ordinal_alpha(ratings: NDArray[np.int_]) -> float | None:
    """Krippendorff's alpha of (rater, item). It has no value for one rater, or where all ratings are the same."""
    import krippendorff

    if len(ratings) < 2 or ratings.min() == ratings.max():
        return None
    return float(krippendorff.alpha(reliability_data=ratings, level_of_measurement="ordinal"))


def spearman(scores: Sequence[float], votes: Sequence[float]) -> Score:
    from scipy.stats import spearmanr

    pairs = np.column_stack([scores, votes])
    draws = np.random.default_rng(SEED).integers(len(pairs), size=(RESAMPLES, len(pairs)))
    low, high = np.percentile([spearmanr(pairs[rows]).statistic for rows in draws], [2.5, 97.5]).tolist()
    return Score(float(spearmanr(pairs).statistic), low, high)
