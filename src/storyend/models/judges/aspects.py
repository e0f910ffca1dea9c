"""HCM's three aspects of a story (events, sentiment and topic), with statistics estimated from plain stories."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from storyend.records import Tree
from storyend.text.sentiment import sentiment

Array = NDArray[np.float32]
_HISTORY = 4  # the number of last sentences that are compared with the ending
_NEGATIONS = frozenset(["not", "n't", "never", "no"])
_SMOOTHING = 2.0
_STEM_LETTERS = 5  # cutting a word to this length merges most of its inflections
_NEUTRAL = 0.05  # a valence within this distance of 0 is neither happy nor sad


class Sentence(NamedTuple):
    events: list[str]
    topics: list[str]
    valence: float  # from -1 to 1

    @classmethod
    def of(cls, text: str, tree: Tree) -> Sentence:
        """The parser's verbs, with its nouns and adjectives as their arguments, stand in for semantic frames."""
        words = [word.lower() for word in tree.words]
        negated = {head for word, head in zip(words, tree.heads, strict=True) if word in _NEGATIONS}
        events, topics = [], []
        for position, tag in enumerate(tree.tags):
            if tag in ("NOUN", "VERB", "ADJ"):
                stem = words[position][:_STEM_LETTERS]
                events.append(f"not {stem}" if position in negated else stem)
                topics.append(words[position])
        return cls(events, topics, sentiment(text))

    @property
    def mood(self) -> int:
        """0 sad, 1 neither, 2 happy."""
        if self.valence > _NEUTRAL:
            return 2
        if self.valence < -_NEUTRAL:
            return 0
        return 1


def _overall_sign(sentences: Sequence[Sentence]) -> int:
    """1 if more of the sentences are happy than sad, -1 if fewer, and otherwise 0."""
    return int(np.sign(sum(sentence.mood - 1 for sentence in sentences)))


def _trajectory(plot: Sequence[Sentence]) -> tuple[int, int, int]:
    """The moods of the beginning, the body and the climax."""
    return plot[0].mood, 1 + _overall_sign(plot[1:-1]), plot[-1].mood


@dataclass(frozen=True)
class Aspects:
    """The statistics of the three aspects. `follows` and `vectors` have one extra row, for unknown words."""

    events: dict[str, int]
    topics: dict[str, int]
    follows: Array  # (event, later event): their pointwise mutual information
    moods: Array  # counts of (beginning, body, climax, ending)
    vectors: Array  # (topic word, width), of unit length

    @classmethod
    def learn(cls, stories: Sequence[Sequence[Sentence]], *, events: int, topics: int, width: int) -> Aspects:
        """Estimates the statistics.

        Args:
            stories: each with its ending as its last sentence.
            events, topics: how many of the most frequent events and topic words are kept.
            width: the width of the topic vectors.
        """
        sentences = list(chain.from_iterable(stories))
        event_ids = _most_frequent(_events_of(sentences), events)
        topic_ids = _most_frequent(_topics_of(sentences), topics)
        pairs: Counter[tuple[int, int]] = Counter()
        moods = np.ones((3, 3, 3, 3), np.float32)
        for story in stories:
            earlier: list[int] = []
            for sentence in story:
                ids = [event_ids[event] for event in sentence.events if event in event_ids]
                pairs.update(product(earlier, ids))
                earlier += ids
            beginning, body, climax = _trajectory(story[:-1])
            moods[beginning, body, climax, story[-1].mood] += 1
        counts = np.zeros((len(event_ids) + 1, len(event_ids) + 1), np.float32)
        for pair, count in pairs.items():
            counts[pair] = count
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
        follows = np.log((counts + _SMOOTHING) / (expected + _SMOOTHING))
        return cls(event_ids, topic_ids, follows, moods, _topic_vectors(stories, topic_ids, width))

    def features(self, plot: Sequence[Sentence], ending: Sentence) -> list[list[float]]:
        """For each aspect, the features of how well `ending` follows `plot`."""
        return [
            self._event_features(plot, ending),
            self._mood_features(plot, ending),
            self._topic_features(plot, ending),
        ]

    def _event_features(self, plot: Sequence[Sentence], ending: Sentence) -> list[float]:
        ending_ids = _ids(ending.events, self.events)
        features = []
        for count in range(1, _HISTORY + 1):
            plot_ids = _ids(_events_of(plot[-count:]), self.events)
            pmi = self.follows[np.ix_(plot_ids, ending_ids)]
            features += [pmi.mean(), pmi.max(), pmi.min(), pmi.max(axis=0).mean()]
        return [float(feature) for feature in features]

    def _mood_features(self, plot: Sequence[Sentence], ending: Sentence) -> list[float]:
        beginning, body, climax = _trajectory(plot)
        # The counts of the ending's mood, given the whole trajectory, its last two parts, and its last part.
        conditional_counts = (
            self.moods[beginning, body, climax],
            self.moods[:, body, climax].sum(0),
            self.moods[:, :, climax].sum((0, 1)),
        )
        log_probs = [float(np.log(counts[ending.mood] / counts.sum())) for counts in conditional_counts]
        ending_sign = ending.mood - 1
        padded_valences = [0.0] * _HISTORY + [sentence.valence for sentence in plot]
        factors = (1, np.sign(ending.valence), climax - 1, *padded_valences[-_HISTORY:])
        agreements = [ending.valence * factor for factor in factors]
        return [*log_probs, ending_sign, _overall_sign(plot) * ending_sign, *agreements]

    def _topic_features(self, plot: Sequence[Sentence], ending: Sentence) -> list[float]:
        ending_vectors = self.vectors[_ids(ending.topics, self.topics)]
        features = []
        for sentences in (plot, plot[-1:]):
            plot_vectors = self.vectors[_ids(_topics_of(sentences), self.topics)]
            cosines = plot_vectors @ ending_vectors.T
            features += [cosines.max(axis=0).mean(), cosines.mean(), cosines.max()]
        return [float(feature) for feature in features]


def _events_of(sentences: Sequence[Sentence]) -> list[str]:
    return [event for sentence in sentences for event in sentence.events]


def _topics_of(sentences: Sequence[Sentence]) -> list[str]:
    return [word for sentence in sentences for word in sentence.topics]


def _ids(words: Sequence[str], known: dict[str, int]) -> list[int]:
    """The ids of the words that are `known`. If none is, the id that stands for unknown words."""
    return [known[word] for word in words if word in known] or [len(known)]


def _most_frequent(words: list[str], count: int) -> dict[str, int]:
    return {word: index for index, (word, _) in enumerate(Counter(words).most_common(count))}


def _topic_vectors(stories: Sequence[Sequence[Sentence]], words: dict[str, int], width: int) -> Array:
    """A truncated SVD of the positive PMI of two words occurring in one story. The last row, for unknowns, is 0."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    counter = CountVectorizer(analyzer=list, vocabulary=[*words, ""], binary=True, dtype=np.float32)
    occurs = counter.transform(_topics_of(story) for story in stories)  # (story, word)
    matrix = (occurs.T @ occurs).tocoo()  # (word, word): co-occurrence counts, then their positive PMI
    totals = np.asarray(matrix.sum(axis=1)).ravel()
    pmi = np.log(matrix.data * totals.sum() / totals[matrix.row] / totals[matrix.col])
    matrix.data = pmi.clip(min=0)
    vectors, singular_values, _ = randomized_svd(matrix.tocsr(), min(width, len(words) + 1), random_state=0)
    vectors[-1] = 0
    return np.asarray(normalize(vectors * np.sqrt(singular_values)), np.float32)
