"""Calibration, so that a judge's probabilities say how often it is right."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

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


def best_line(outcomes: Sequence[Outcome]) -> tuple[float, float]:
    """Platt scaling: the slope and intercept from one ending's score to the logit of its being right.

    A story's wrong endings together weigh as much as its right one.
    """
    right_scores = []
    wrong_scores: list[float] = []
    wrong_weights: list[float] = []
    for scores, right in outcomes:
        right_scores.append(scores[right])
        wrong_scores += [*scores[:right], *scores[right + 1 :]]
        wrong_weights += [1 / (len(scores) - 1)] * (len(scores) - 1)
    all_scores = np.array([*right_scores, *wrong_scores])
    weights = np.array([1.0] * len(right_scores) + wrong_weights)
    doubt = 1 / (len(outcomes) + 2)  # Platt's targets, which keep a handful of right answers from being certainty
    targets = np.array([1 - doubt] * len(right_scores) + [doubt] * len(wrong_scores))
    return logistic_line(all_scores, targets, weights)


def logistic_line(
    scores: NDArray[np.float64], targets: NDArray[np.float64], weights: NDArray[np.float64]
) -> tuple[float, float]:
    """The slope and intercept of a weighted logistic regression. The slope is positive, so the order is kept."""
    from scipy.optimize import minimize  # slow to import, and only training needs it

    def loss(line: NDArray[np.float64]) -> float:
        logits = line[0] * scores + line[1]
        return float(weights @ (np.logaddexp(0, logits) - targets * logits))

    slope, intercept = minimize(loss, [1.0, 0.0], bounds=[(0.01, None), (None, None)]).x
    return float(slope), float(intercept)
