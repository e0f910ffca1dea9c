"""Attachment scores of parses, as in the CoNLL 2018 shared task."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from storyend.records import Tree
from storyend.text.graphs import relation_type

Span = tuple[int, int]


def attachment_counts(parsed: Sequence[Tree], gold: Sequence[Tree]) -> NDArray[np.float64]:
    """For each sentence: right heads, right heads and labels, and the mean of the two word counts.

    Words are matched by the characters that they cover, so the ratios are F1 scores. Punctuation counts.
    """
    rows = []
    for mine, truth in zip(parsed, gold, strict=True):
        found, wanted = _arcs(mine), _arcs(truth)
        heads = {arc[:2] for arc in found} & {arc[:2] for arc in wanted}
        rows.append((len(heads), len(found & wanted), (len(found) + len(wanted)) / 2))
    return np.array(rows, dtype=np.float64)


def _arcs(tree: Tree) -> set[tuple[Span, Span, str]]:
    spans = list(pairwise(accumulate((len("".join(word.split())) for word in tree.words), initial=0)))
    arcs = zip(spans, tree.heads, tree.relations, strict=True)
    return {(span, spans[head], relation_type(relation)) for span, head, relation in arcs}
