"""BLEU, ROUGE-L, distinct-n and the length ratio, on tokens."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from rapidfuzz.distance import LCSseq
from sacrebleu.metrics.bleu import BLEU

from storyend.metrics.bootstrap import Counts, Metric, bootstrap, ratio
from storyend.records import Score

Tokenised = Sequence[Sequence[str]]

# The columns of `overlap_counts`.
_ORDER = 4
_MATCHED, _TOTAL, _LENGTH, _REFERENCE, _ROUGE, _ITEMS = 0, _ORDER, *range(2 * _ORDER, 2 * _ORDER + 4)


def overlap_counts(outputs: Tokenised, references: Tokenised) -> Counts:
    """(item, count): what every metric but distinct-n sums over the items."""
    counter = BLEU(tokenize="none", max_ngram_order=_ORDER, effective_order=True, force=True)
    rows = []
    for output, reference in zip(outputs, references, strict=True):
        found = counter.sentence_score(" ".join(output), [" ".join(reference)])
        rouge = 2 * LCSseq.similarity(output, reference) / max(len(output) + len(reference), 1)
        rows.append([*found.counts, *found.totals, found.sys_len, found.ref_len, rouge, 1])
    return np.array(rows, dtype=np.float64)


def bleu(counts: Counts, order: int) -> Counts:
    """sacreBLEU's corpus BLEU without smoothing, for many resamples at once."""
    precisions = counts[..., _MATCHED : _MATCHED + order] / np.maximum(counts[..., _TOTAL : _TOTAL + order], 1)
    brevity = np.exp(np.minimum(0, 1 - counts[..., _REFERENCE] / np.maximum(counts[..., _LENGTH], 1)))
    return np.asarray(100 * brevity * precisions.prod(axis=-1) ** (1 / order))


def distinct(outputs: Tokenised, n: int) -> float:
    grams = [tuple(output[start : start + n]) for output in outputs for start in range(len(output) - n + 1)]
    return 100 * len(set(grams)) / max(len(grams), 1)


def overlap_scores(systems: Sequence[Tokenised], references: Tokenised) -> list[dict[str, Score]]:
    metrics: dict[str, Metric] = {f"bleu{order}": partial(bleu, order=order) for order in (1, 2, 4)}
    metrics |= {"rouge_l": ratio(_ROUGE, _ITEMS), "length_ratio": ratio(_LENGTH, _REFERENCE, scale=1)}
    scores = bootstrap([overlap_counts(outputs, references) for outputs in systems], metrics)
    for outputs, named in zip(systems, scores, strict=True):
        # A resample repeats items, which would lower distinct-n, so it has no interval.
        named |= {f"distinct{n}": Score(distinct(outputs, n)) for n in (1, 2)}
        named["length_ratio"] = named.pop("length_ratio")
    return scores
