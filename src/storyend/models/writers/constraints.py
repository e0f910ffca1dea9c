"""What a small writer may not write, so that its ending reads as a person's would."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from storyend.decoding.space import Tokens
from storyend.models.writers.lexicon import StoryWords, is_name
from storyend.text.spelling import STOPS
from storyend.text.vocabulary import SPECIALS, Vocabulary

_MARKS = frozenset([*STOPS, ",", "-", "$", "%"])
_UNFIT = re.compile(r'^[\W_]+$|["()\[\]<>]')
_SHORTEST = 2  # words
# A small model's commonest fault is to say a thing twice, so only these words may stand twice.
_MAY_REPEAT = frozenset(
    """a an the to of in on at for with as and , - I he she it we they me him her us them my his our their
    's n't not was were is are had has did would could that""".split()
)
_NEVER_LAST = frozenset("a an the and but or my our your their very because I he she we they , - $".split())
_NEVER_FIRST = frozenset([*_MARKS - {"$"}, *"'s n't 'm 'd 've 'll 're".split()])
# Phrases so likely after anything that search pads endings with them. The story must have their last word.
_PADDING = (("at", "the", "end"), ("to", "the", "store"))


def _is_unfit(word: str) -> bool:
    """Quotation marks and brackets would be left open, and stray symbols mean nothing."""
    return word not in _MARKS and bool(_UNFIT.search(word))


class DecodingConstraints:
    """The rules that follow from a vocabulary."""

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
        self.padding = [tuple(vocabulary.encode(phrase)) for phrase in _PADDING]


class StoryConstraints:
    """The rules for one story's ending."""

    def __init__(self, constraints: DecodingConstraints, words: StoryWords, sentences: Sequence[Sequence[str]]) -> None:
        self.constraints = constraints
        self.own = sorted({token for sentence in sentences for token in words.written(sentence)})
        self.padding = [phrase for phrase in constraints.padding if phrase[-1] not in self.own]
        self.unfit = words.written(filter(_is_unfit, words.extra))
        fit = (words.written(word for word in sentence if not _is_unfit(word)) for sentence in sentences)
        self.sentences = set(map(self._without_marks, fit))

    def after(self, prefix: Tokens) -> list[int]:
        constraints = self.constraints
        if not prefix:
            return list(constraints.never_first)
        last = prefix[-1]
        banned = [last, *(token for token in prefix if token not in constraints.may_repeat)]
        banned += [second for first, second in pairwise(prefix) if first == last]
        banned += [phrase[-1] for phrase in self.padding if prefix[-2:] == phrase[:-1]]
        words = self._without_marks(prefix)
        if len(words) < _SHORTEST or last in constraints.never_last or words in self.sentences:
            banned += constraints.stops
        return banned

    def _without_marks(self, tokens: Iterable[int]) -> Tokens:
        return tuple(token for token in tokens if token not in self.constraints.marks)
