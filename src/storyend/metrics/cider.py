"""CIDEr-D (Vedantam et al. 2015): the cosine of TF-IDF vectors of n-grams, as the COCO caption tools compute it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from storyend.metrics.base import Item, Metric, Ngram, count_ngrams
from storyend.metrics.bootstrap import ratio

_ORDERS = (1, 2, 3, 4)
_LENGTH_SIGMA = 6
_SCALE = 10 * 100  # the definition's factor of 10, and then as a percentage, as papers print it


def cider_scores(items: Sequence[Item]) -> list[tuple[float, int]]:
    """Each item's mean similarity to its references, and a count of 1. The IDF is that of these items' references."""
    document_counts: Counter[Ngram] = Counter()
    for item in items:
        document_counts.update(_reference_ngrams(item))

    def weights(tokens: Sequence[str], order: int) -> dict[Ngram, float]:
        counts = count_ngrams(tokens, order)
        return {ngram: count * math.log(len(items) / max(document_counts[ngram], 1)) for ngram, count in counts.items()}

    rows = []
    for item in items:
        similarities = []
        for reference in item.reference_tokens:
            length_gap = len(item.output_tokens) - len(reference)
            length_penalty = math.exp(-(length_gap**2) / (2 * _LENGTH_SIGMA**2))
            for order in _ORDERS:
                cosine = _clipped_cosine(weights(item.output_tokens, order), weights(reference, order))
                similarities.append(length_penalty * cosine)
        rows.append((fmean(similarities), 1))
    return rows


def _reference_ngrams(item: Item) -> set[Ngram]:
    ngrams: set[Ngram] = set()
    for reference in item.reference_tokens:
        for order in _ORDERS:
            ngrams.update(count_ngrams(reference, order))
    return ngrams


def _clipped_cosine(output: dict[Ngram, float], reference: dict[Ngram, float]) -> float:
    """An n-gram counts no more often than the reference has it."""
    product = sum(min(output.get(ngram, 0), weight) * weight for ngram, weight in reference.items())
    norms = math.hypot(*output.values()) * math.hypot(*reference.values())
    return product / norms if norms else 0.0


CIDER = Metric("CIDEr-D", cider_scores, ratio(0, 1, _SCALE))
