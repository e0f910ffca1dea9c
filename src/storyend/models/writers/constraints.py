"""Decoding constraints that keep a small word-level writer's endings well formed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

from storyend.decoding.space import Tokens
from storyend.models.writers.lexicon import StoryWords, is_name
from storyend.text.spelling import STOPS
from storyend.text.vocabulary import SPECIALS, Vocabulary

_MARKS = frozenset([*STOPS, ",", "-", "$", "%"])
_UNFIT = re.compile(r'^[\W_]+$|["()\[\]<>]')
_MIN_WORDS = 2
# A small model's most common fault is repetition, so only these words may occur twice in an ending.
_MAY_REPEAT = frozenset(
    """a an the to of in on at for with as and , - I he she it we they me him her us them my his our their
    's n't not was were is are had has did would could that""".split()
)
_NEVER_LAST = frozenset("a an the and but or my our your their very because I he she we they , - $".split())
_NEVER_FIRST = frozenset([*_MARKS - {"$"}, *"'s n't 'm 'd 've 'll 're".split()])


def _is_unfit(word: str) -> bool:
    """Quotation marks and brackets would be left open, and stray symbols mean nothing."""
    return word not in _MARKS and bool(_UNFIT.search(word))


class DecodingConstraints:
    """The constraints that depend only on the vocabulary, as sets of token ids."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        def ids(words: Iterable[str]) -> set[int]:
            return {vocabulary.ids[word] for word in words if word in vocabulary}

        self.stops = vocabulary.encode(STOPS)
        self.unfit = [*range(len(SPECIALS)), *ids(filter(_is_unfit, vocabulary.ids))]
        self.names = list(ids(filter(is_name, vocabulary.ids)))
        self.marks = ids(_MARKS)
        self.may_repeat = ids(_MAY_REPEAT)
        self.never_last = ids(_NEVER_LAST)
        self.never_first = ids(_NEVER_FIRST)


class StoryConstraints:
    """The constraints on one story's endings.

    Attributes:
        story_tokens: the output ids of the story's words.
        unfit: the ids of its extra words that may not be copied, such as brackets.
        sentences: its sentences without punctuation. An ending may not repeat one.
    """

    def __init__(self, constraints: DecodingConstraints, words: StoryWords, sentences: Sequence[Sequence[str]]) -> None:
        self.constraints = constraints
        self.story_tokens = sorted(set(words.written(chain(*sentences))))
        self.unfit = words.written(filter(_is_unfit, words.extra))
        self.sentences: set[Tokens] = set()
        for sentence in sentences:
            tokens = words.written(word for word in sentence if not _is_unfit(word))
            self.sentences.add(self._without_marks(tokens))

    def after(self, prefix: Tokens) -> list[int]:
        """The tokens that may not follow `prefix`."""
        constraints = self.constraints
        if not prefix:
            return list(constraints.never_first)
        last = prefix[-1]
        banned = [last]
        banned += [token for token in prefix if token not in constraints.may_repeat]
        banned += [second for first, second in pairwise(prefix) if first == last]  # no repeated bigram
        words = self._without_marks(prefix)
        if len(words) < _MIN_WORDS or last in constraints.never_last or words in self.sentences:
            banned += constraints.stops
        return banned

    def _without_marks(self, tokens: Iterable[int]) -> Tokens:
        return tuple(token for token in tokens if token not in self.constraints.marks)
