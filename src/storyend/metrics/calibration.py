"""Temperature scaling, so that a softmax over a judge's scores says how often its choice is right."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

Outcome = tuple[Sequence[float], int]  # the scores of a story's endings, and the index of the right one


def best_scale(outcomes: Sequence[Outcome]) -> float:
    """The factor on the scores that makes the right endings of `outcomes` most likely."""
    most_endings = max(len(scores) for scores, _ in outcomes)
    margins = np.full((len(outcomes), most_endings), -np.inf)  # each ending's score minus the right ending's
    for row, (scores, right) in zip(margins, outcomes, strict=True):
        row[: len(scores)] = np.subtract(scores, scores[right])
    typical_margin = np.abs(margins[np.isfinite(margins)]).mean()

    scales = np.geomspace(0.01, 100, 401)
    losses = []
    for scale in scales:
        cross_entropy = np.logaddexp.reduce(scale * margins, axis=1).sum()
        # One imaginary mistake stops a handful of right answers from being taken as certainty.
        smoothing = np.logaddexp(0, scale * typical_margin)
        losses.append(cross_entropy + smoothing)
    return float(scales[np.argmin(losses)])
