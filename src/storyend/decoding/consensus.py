"""Minimum Bayes risk: of many samples, the best is the one most like the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from storyend.metrics.conventions import CONVENTIONS

_ORDERS = (1, 2)
_RECALL = 0.6  # its weight against precision; at a half, the shortest and blandest samples win


def agreement(texts: Sequence[str]) -> list[float]:
    """Each text's mean F-score against the others, over words and pairs of words."""
    tokens = list(map(CONVENTIONS["story"], texts))
    sums = [0.0] * len(texts)
    for order in _ORDERS:
        grams = [Counter(zip(*(words[at:] for at in range(order)), strict=False)) for words in tokens]
        sizes = [own.total() for own in grams]
        for one in range(len(texts)):
            for other in range(one):
                if shared := (grams[one] & grams[other]).total():
                    sums[one] += shared / (_RECALL * sizes[other] + (1 - _RECALL) * sizes[one])
                    sums[other] += shared / (_RECALL * sizes[one] + (1 - _RECALL) * sizes[other])
    return [total / (len(_ORDERS) * max(len(texts) - 1, 1)) for total in sums]
