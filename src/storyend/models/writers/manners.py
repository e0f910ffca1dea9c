"""What a small writer may not write, so that its ending reads as a person's would."""

from __future__ import annotations

from collections.abc import Sequence

from storyend.decoding.space import Tokens
from storyend.models.writers.lexicon import StoryWords, is_name
from storyend.text.spelling import STOPS
from storyend.text.vocabulary import SPECIALS, Vocabulary

_MARKS = frozenset([*STOPS, ",", "-", "$", "%"])
_SHORTEST = 3


def _is_unfit(word: str) -> bool:
    """Quotation marks and brackets would be left open, and stray symbols mean nothing."""
    return word not in _MARKS and (not any(map(str.isalnum, word)) or any(mark in word for mark in '"()[]<>'))


class Manners:
    """The rules that follow from a vocabulary."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.stops = vocabulary.encode(STOPS)
        self.unfit = [*range(len(SPECIALS)), *(i for word, i in vocabulary.ids.items() if _is_unfit(word))]
        self.names = [index for word, index in vocabulary.ids.items() if is_name(word)]


class StoryManners:
    """The rules for one story's ending."""

    def __init__(self, manners: Manners, words: StoryWords, sentences: Sequence[Sequence[str]]) -> None:
        self.manners = manners
        written = [tuple(words.written(sentence)) for sentence in sentences]
        self.own = sorted({token for sentence in written for token in sentence})
        self.unfit = words.written(word for word in words.extra if _is_unfit(word))
        self.sentences = {sentence[:-1] if sentence[-1] in manners.stops else sentence for sentence in written}

    def after(self, prefix: Tokens) -> list[int]:
        banned = []
        if len(prefix) < _SHORTEST - 1 or prefix in self.sentences:
            banned += self.manners.stops
        return banned
