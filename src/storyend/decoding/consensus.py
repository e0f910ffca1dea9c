"""Minimum Bayes risk: of many candidates, the best is the one most like the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from storyend.metrics.conventions import CONVENTIONS
from storyend.records import Ending

_ORDERS = (1, 2)
_RECALL = 0.68  # its weight against precision; at a half, the shortest candidates win
_SEARCHED = 0.4  # the vote of a beam's ending, against a sample's 1: a beam is mostly one ending reworded
_LIKELIHOOD = 0.15  # the weight of the model's own score, since a few votes are a noisy guide


def consensus(searched: Sequence[Ending], sampled: Sequence[Ending]) -> list[Ending]:
    """The endings, each scored by how well it agrees with the rest."""
    endings = [*searched, *sampled]
    agreed = agreement([ending.text for ending in endings], [_SEARCHED] * len(searched) + [1] * len(sampled))
    return [Ending(own.text, share + _LIKELIHOOD * own.score) for own, share in zip(endings, agreed, strict=True)]


def agreement(texts: Sequence[str], votes: Sequence[float]) -> list[float]:
    """Each text's mean F-score against the others, over words and pairs of words."""
    tokens = list(map(CONVENTIONS["story"], texts))
    sums = [0.0] * len(texts)
    for order in _ORDERS:
        grams = [Counter(zip(*(words[at:] for at in range(order)), strict=False)) for words in tokens]
        sizes = [own.total() for own in grams]
        for one in range(len(texts)):
            for other in range(one):
                if shared := (grams[one] & grams[other]).total():
                    sums[one] += votes[other] * shared / (_RECALL * sizes[other] + (1 - _RECALL) * sizes[one])
                    sums[other] += votes[one] * shared / (_RECALL * sizes[one] + (1 - _RECALL) * sizes[other])
    return [total / len(_ORDERS) / ((sum(votes) - own) or 1) for total, own in zip(sums, votes, strict=True)]
