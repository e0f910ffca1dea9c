"""ROUGE-L: the F1 score of the longest common subsequence of tokens."""

from __future__ import annotations

from rapidfuzz.distance import LCSseq

from storyend.metrics.base import Item, mean_metric


def rouge_l(item: Item) -> float:
    """The item's F1 score against its closest reference, from 0 to 1."""
    scores = []
    for reference in item.reference_tokens:
        common_length = LCSseq.similarity(item.output_tokens, reference)
        total_length = len(item.output_tokens) + len(reference)
        scores.append(2 * common_length / max(total_length, 1))
    return max(scores)


ROUGE_L = mean_metric("ROUGE-L", rouge_l, scale=100, headline=False)
