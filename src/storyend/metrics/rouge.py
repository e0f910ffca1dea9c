"""ROUGE: the F1 score of the shared n-grams, or of the longest common subsequence of tokens."""

from __future__ import annotations

from rapidfuzz.distance import LCSseq

from storyend.metrics.base import Item, Metric, count_ngrams, mean_metric


def rouge_l(item: Item) -> float:
    """The item's F1 score against its closest reference, from 0 to 1."""
    scores = []
    for reference in item.reference_tokens:
        common_length = LCSseq.similarity(item.output_tokens, reference)
        total_length = len(item.output_tokens) + len(reference)
        scores.append(2 * common_length / max(total_length, 1))
    return max(scores)


def rouge_n(order: int) -> Metric[Item]:
    """ROUGE-N for n-grams of `order`: the mean of each item's F1 score against its closest reference."""

    def score_item(item: Item) -> float:
        output_ngrams = count_ngrams(item.output_tokens, order)
        scores = []
        for reference in item.reference_tokens:
            reference_ngrams = count_ngrams(reference, order)
            shared = (output_ngrams & reference_ngrams).total()
            scores.append(2 * shared / max(output_ngrams.total() + reference_ngrams.total(), 1))
        return max(scores)

    return mean_metric(f"ROUGE-{order}", score_item, scale=100)


ROUGE_L = mean_metric("ROUGE-L", rouge_l, scale=100, headline=False)
