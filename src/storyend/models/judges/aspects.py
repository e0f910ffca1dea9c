"""HCM's three aspects of a story, and the statistics of each that plain stories give."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from storyend.records import Tree
from storyend.text.sentiment import sentiment

Array = NDArray[np.float32]
_BACK = 4  # sentences, whose events are set against the ending's
_NEGATIONS = frozenset(["not", "n't", "never", "no"])
_SMOOTHING = 2.0
_STEM = 5  # letters, which join most forms of a word


class Sentence(NamedTuple):
    events: list[str]
    topics: list[str]
    valence: float  # from -1 to 1

    @classmethod
    def of(cls, text: str, tree: Tree) -> Sentence:
        """The parser's verbs, with its nouns and adjectives as their arguments, stand in for semantic frames."""
        words = [word.lower() for word in tree.words]
        negated = {head for word, head in zip(words, tree.heads, strict=True) if word in _NEGATIONS}
        content = [at for at, tag in enumerate(tree.tags) if tag in ("NOUN", "VERB", "ADJ")]
        events = ["not " * (at in negated) + words[at][:_STEM] for at in content]
        return cls(events, [words[at] for at in content], sentiment(text))

    @property
    def mood(self) -> int:
        """0 sad, 1 neither, 2 happy."""
        return 1 + (self.valence > 0.05) - (self.valence < -0.05)


def _trajectory(plot: Sequence[Sentence]) -> tuple[int, int, int]:
    """The moods of the beginning, the body and the climax."""
    return plot[0].mood, 1 + int(np.sign(sum(own.mood - 1 for own in plot[1:-1]))), plot[-1].mood


@dataclass(frozen=True)
class Aspects:
    events: dict[str, int]
    topics: dict[str, int]
    follows: Array  # (event, later event): their pointwise mutual information
    moods: Array  # counts of (beginning, body, climax, ending)
    vectors: Array  # (topic word, width), at length 1

    @classmethod
    def learn(cls, stories: Sequence[Sequence[Sentence]], *, events: int, topics: int, width: int) -> Aspects:
        """stories: each with its ending as its last sentence."""
        verbs = _commonest([word for story in stories for own in story for word in own.events], events)
        nouns = _commonest([word for story in stories for own in story for word in own.topics], topics)
        pairs: Counter[tuple[int, int]] = Counter()
        moods = np.ones((3, 3, 3, 3), np.float32)
        for story in stories:
            earlier: list[int] = []
            for own in story:
                ids = [verbs[word] for word in own.events if word in verbs]
                pairs.update(product(earlier, ids))
                earlier += ids
            moods[(*_trajectory(story[:-1]), story[-1].mood)] += 1
        counts = np.zeros((len(verbs) + 1, len(verbs) + 1), np.float32)
        for pair, count in pairs.items():
            counts[pair] = count
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
        follows = np.log((counts + _SMOOTHING) / (expected + _SMOOTHING))
        return cls(verbs, nouns, follows, moods, _topic_vectors(stories, nouns, width))

    def features(self, plot: Sequence[Sentence], ending: Sentence) -> list[list[float]]:
        """A list for each aspect."""
        return [self._of_events(plot, ending), self._of_moods(plot, ending), self._of_topics(plot, ending)]

    def _of_events(self, plot: Sequence[Sentence], ending: Sentence) -> list[float]:
        def ids(sentences: Sequence[Sentence]) -> list[int]:
            known = [self.events[word] for own in sentences for word in own.events if word in self.events]
            return known or [len(self.events)]

        spans = (self.follows[np.ix_(ids(plot[-back:]), ids([ending]))] for back in range(1, _BACK + 1))
        return [
            float(value) for span in spans for value in (span.mean(), span.max(), span.min(), span.max(axis=0).mean())
        ]

    def _of_moods(self, plot: Sequence[Sentence], ending: Sentence) -> list[float]:
        beginning, body, climax = _trajectory(plot)
        moods, whole = self.moods, int(np.sign(sum(own.mood - 1 for own in plot)))
        given = (moods[beginning, body, climax], moods[:, body, climax].sum(0), moods[:, :, climax].sum((0, 1)))
        logs = [float(np.log(counts[ending.mood] / counts.sum())) for counts in given]
        last = [0.0] * _BACK + [own.valence for own in plot]
        agreements = [ending.valence * other for other in (1, np.sign(ending.valence), climax - 1, *last[-_BACK:])]
        return [*logs, ending.mood - 1, whole * (ending.mood - 1), *agreements]

    def _of_topics(self, plot: Sequence[Sentence], ending: Sentence) -> list[float]:
        def vectors(sentences: Sequence[Sentence]) -> Array:
            known = [self.topics[word] for own in sentences for word in own.topics if word in self.topics]
            return self.vectors[known or [len(self.topics)]]

        closeness = (vectors(span) @ vectors([ending]).T for span in (plot, plot[-1:]))
        return [float(value) for own in closeness for value in (own.max(axis=0).mean(), own.mean(), own.max())]


def _commonest(words: list[str], count: int) -> dict[str, int]:
    return {word: index for index, (word, _) in enumerate(Counter(words).most_common(count))}


def _topic_vectors(stories: Sequence[Sequence[Sentence]], words: dict[str, int], width: int) -> Array:
    """The main axes of how much more often than by chance two words share a story. The last row is no word's."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    counter = CountVectorizer(analyzer=list, vocabulary=[*words, ""], binary=True, dtype=np.float32)
    present = counter.transform([word for own in story for word in own.topics] for story in stories)
    together = (present.T @ present).tocoo()
    totals = np.asarray(together.sum(axis=1)).ravel()
    together.data = np.log(together.data * totals.sum() / totals[together.row] / totals[together.col]).clip(min=0)
    axes, sizes, _ = randomized_svd(together.tocsr(), min(width, len(words) + 1), random_state=0)
    axes[-1] = 0
    return np.asarray(normalize(axes * np.sqrt(sizes)), np.float32)
