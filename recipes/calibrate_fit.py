"""Calibrates a judge's `fit` on endings as pupils type them, and rewrites its checkpoint. No choice changes.

    python -m recipes.calibrate_fit CHECKPOINT

Training calibrates on pairs, whose wrong endings are subtler than a class's. That leaves every fit too low.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from scipy.special import logit

import storyend
from benchmarks.judge_quality import ACCEPTED, rows_of
from storyend.metrics.calibration import logistic_line
from storyend.storage import checkpoint

LINE = "head.fit_line"


def logits_and_labels(folder):
    """Leaves out the endings that a check overrules, since the line does not apply to them."""
    rows = rows_of("validation", "pupils")
    reviews = storyend.load_judge(folder).review_many((row["story"], [row["ending"]]) for row in rows)
    logits, labels = [], []
    for row, review in zip(rows, reviews, strict=True):
        if fit := review.endings[0].fit:
            logits.append(logit(min(fit, 0.9999)))
            labels.append(row["kind"] in ACCEPTED)
    return np.array(logits), np.array(labels)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    logits, labels = logits_and_labels(folder)
    scale, shift = logistic_line(logits, labels, np.ones(len(labels)))
    weights, notes = checkpoint.read_tensors(folder / checkpoint.WEIGHTS)
    slope, intercept = weights[LINE].tolist()
    weights[LINE] = torch.tensor([scale * slope, scale * intercept + shift], dtype=weights[LINE].dtype)
    checkpoint.write_tensors(folder / checkpoint.WEIGHTS, weights, notes)
    print(f"each logit is now multiplied by {scale:.2f}, and shifted by {shift:+.2f}")
