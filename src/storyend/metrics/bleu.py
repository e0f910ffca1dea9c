"""Corpus BLEU and the length ratio, from sacreBLEU's n-gram counts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from sacrebleu.metrics.bleu import BLEU

from storyend.metrics.base import Item, Metric
from storyend.metrics.bootstrap import Statistics, ratio

_MAX_ORDER = 4

# The columns of `ngram_counts`.
_MATCHES = slice(0, _MAX_ORDER)
_NGRAMS = slice(_MAX_ORDER, 2 * _MAX_ORDER)
_OUTPUT_LENGTH = 2 * _MAX_ORDER
_REFERENCE_LENGTH = _OUTPUT_LENGTH + 1


def ngram_counts(items: Sequence[Item]) -> list[list[int]]:
    """For each item: the matched n-grams of each order, all n-grams of each order, and the two lengths."""
    counter = BLEU(tokenize="none", max_ngram_order=_MAX_ORDER, effective_order=True, force=True)
    rows = []
    for item in items:
        references = [" ".join(tokens) for tokens in item.reference_tokens]
        sentence = counter.sentence_score(" ".join(item.output_tokens), references)
        rows.append([*sentence.counts, *sentence.totals, sentence.sys_len, sentence.ref_len])
    return rows


def corpus_bleu(totals: Statistics, order: int) -> Statistics:
    """sacreBLEU's corpus BLEU without smoothing, up to n-grams of `order`, for many resamples at once."""
    precisions = totals[..., _MATCHES] / np.maximum(totals[..., _NGRAMS], 1)
    geometric_mean = precisions[..., :order].prod(axis=-1) ** (1 / order)
    shortfall = totals[..., _REFERENCE_LENGTH] / np.maximum(totals[..., _OUTPUT_LENGTH], 1)
    brevity_penalty = np.exp(np.minimum(0, 1 - shortfall))
    return np.asarray(100 * brevity_penalty * geometric_mean)


def bleu(order: int, *, headline: bool = False) -> Metric[Item]:
    """BLEU up to n-grams of `order`, which is at most 4. `headline` is as in `Metric`."""
    return Metric(f"BLEU-{order}", ngram_counts, partial(corpus_bleu, order=order), headline=headline)


LENGTH_RATIO = Metric("length ratio", ngram_counts, ratio(_OUTPUT_LENGTH, _REFERENCE_LENGTH, scale=1), headline=False)
