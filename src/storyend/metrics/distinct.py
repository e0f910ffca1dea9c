"""distinct-n: the percentage of a system's n-grams that are different from each other."""

from __future__ import annotations

from collections.abc import Sequence

from storyend.metrics.base import CorpusMetric, Item


def distinct(n: int) -> CorpusMetric[Item]:
    """distinct-n for n-grams of `n` tokens. It has no interval: a resample repeats items, which would lower it."""

    def score(items: Sequence[Item]) -> float:
        ngrams = []
        for item in items:
            tokens = item.output_tokens
            ngrams += [tokens[start : start + n] for start in range(len(tokens) - n + 1)]
        return 100 * len(set(ngrams)) / max(len(ngrams), 1)

    return CorpusMetric(f"distinct-{n}", score, digits=1)
