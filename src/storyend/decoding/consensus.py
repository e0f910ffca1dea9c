"""Minimum Bayes risk decoding: the best of many candidates is the one most similar to the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from storyend.metrics.conventions import CONVENTIONS
from storyend.records import Ending

_ORDERS = (1, 2)  # of the n-grams that are compared
_RECALL_WEIGHT = 0.68  # against precision; at 0.5, the shortest candidates win
_BEAM_VOTE = 0.4  # a sample's vote is 1; a beam's endings are mostly rewordings of one ending
_LIKELIHOOD_WEIGHT = 0.15  # of the model's score, since agreement among a few candidates is noisy


def consensus(searched: Sequence[Ending], sampled: Sequence[Ending]) -> list[Ending]:
    """Rescores one story's endings, from beam search and from sampling, by how well each agrees with the rest."""
    endings = [*searched, *sampled]
    votes = [_BEAM_VOTE] * len(searched) + [1] * len(sampled)
    agreements = agreement([ending.text for ending in endings], votes)
    return [
        Ending(ending.text, f_score + _LIKELIHOOD_WEIGHT * ending.score)
        for ending, f_score in zip(endings, agreements, strict=True)
    ]


def agreement(texts: Sequence[str], votes: Sequence[float]) -> list[float]:
    """Each text's mean unigram and bigram F-score against the other texts, which are weighted by their `votes`."""
    tokenised = list(map(CONVENTIONS["story"], texts))
    sums = [0.0] * len(texts)
    for order in _ORDERS:
        ngrams = [_count_ngrams(words, order) for words in tokenised]
        sizes = [counts.total() for counts in ngrams]
        for one in range(len(texts)):
            for other in range(one):
                if overlap := (ngrams[one] & ngrams[other]).total():
                    sums[one] += votes[other] * overlap / _mixed_size(sizes[one], reference=sizes[other])
                    sums[other] += votes[one] * overlap / _mixed_size(sizes[other], reference=sizes[one])

    means = []
    for total, vote in zip(sums, votes, strict=True):
        other_votes = sum(votes) - vote
        means.append(total / len(_ORDERS) / (other_votes or 1))
    return means


def _count_ngrams(words: Sequence[str], order: int) -> Counter[tuple[str, ...]]:
    shifted = [words[start:] for start in range(order)]
    return Counter(zip(*shifted, strict=False))


def _mixed_size(hypothesis: int, *, reference: int) -> float:
    """The denominator of the weighted F-score, whose numerator is the overlap."""
    return _RECALL_WEIGHT * reference + (1 - _RECALL_WEIGHT) * hypothesis
