"""Perplexity, from each item's negative log-probability in nats and its number of tokens."""

from __future__ import annotations

import numpy as np

from storyend.metrics.bootstrap import Statistics, ratio

_MEAN_LOSS = ratio(0, 1, scale=1)


def corpus_perplexity(totals: Statistics) -> Statistics:
    return np.exp(_MEAN_LOSS(totals))
