"""Makes a softmax over scores say how often the choice is right."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

Outcome = tuple[Sequence[float], int]  # a story's scores, and the right ending's index


def best_scale(outcomes: Sequence[Outcome]) -> float:
    """The factor on the scores under which the right endings are likeliest (temperature scaling)."""
    gaps = np.full((len(outcomes), max(len(scores) for scores, _ in outcomes)), -np.inf)
    for row, (scores, right) in zip(gaps, outcomes, strict=True):
        row[: len(scores)] = np.subtract(scores, scores[right])
    # One imagined miss keeps a handful of right answers from passing for certainty.
    typical = np.abs(gaps[np.isfinite(gaps)]).mean()
    scales = np.geomspace(0.01, 100, 401)
    losses = [np.logaddexp.reduce(scale * gaps, axis=1).sum() + np.logaddexp(0, scale * typical) for scale in scales]
    return float(scales[np.argmin(losses)])
