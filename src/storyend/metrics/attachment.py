"""Attachment scores of parses, as in the CoNLL 2018 shared task."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from storyend.metrics.base import Metric
from storyend.metrics.bootstrap import Statistics, ratio
from storyend.records import Tree
from storyend.text.graphs import relation_type

Span = tuple[int, int]

# The columns of `attachment_counts`.
_UNLABELLED, _LABELLED, _WORDS = range(3)


class ParseItem(NamedTuple):
    """One sentence to score: a parser's tree, and the treebank's."""

    parsed: Tree
    gold: Tree


def attachment_counts(parsed: Sequence[Tree], gold: Sequence[Tree]) -> Statistics:
    """For each sentence: the correct heads, the correct heads with correct labels, and the mean of the word counts.

    Words are matched by the characters that they cover, so the ratios are F1 scores. Punctuation counts.
    """
    rows = []
    for parsed_tree, gold_tree in zip(parsed, gold, strict=True):
        parsed_arcs = _labelled_arcs(parsed_tree)
        gold_arcs = _labelled_arcs(gold_tree)
        correct_heads = _without_labels(parsed_arcs) & _without_labels(gold_arcs)
        correct_arcs = parsed_arcs & gold_arcs
        mean_word_count = (len(parsed_arcs) + len(gold_arcs)) / 2
        rows.append((len(correct_heads), len(correct_arcs), mean_word_count))
    return np.array(rows, dtype=np.float64)


def _labelled_arcs(tree: Tree) -> set[tuple[Span, Span, str]]:
    """Each word's characters, its head's characters, and its relation. Spaces are not counted."""
    word_lengths = [len("".join(word.split())) for word in tree.words]
    spans = list(pairwise(accumulate(word_lengths, initial=0)))
    arcs = zip(spans, tree.heads, tree.relations, strict=True)
    return {(span, spans[head], relation_type(relation)) for span, head, relation in arcs}


def _without_labels(arcs: set[tuple[Span, Span, str]]) -> set[tuple[Span, Span]]:
    return {(word, head) for word, head, _ in arcs}


def _statistics(items: Sequence[ParseItem]) -> Statistics:
    return attachment_counts([item.parsed for item in items], [item.gold for item in items])


LAS = Metric("LAS", _statistics, ratio(_LABELLED, _WORDS))
UAS = Metric("UAS", _statistics, ratio(_UNLABELLED, _WORDS), headline=False)
