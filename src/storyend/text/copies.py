"""Finds the sentences of a story that a text only copies.

One changed word can be a story's whole point, so a near copy differs only in spelling and in words that say nothing.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from storyend.text.cleaning import clean, letters_and_digits
from storyend.text.english import is_misspelling

_WORD = re.compile(r"[^\W_]+")
_FILLERS = frozenset("a an the and but so then very really".split())
_SIGN_OFF = re.compile(r"(?<=[.!?\"]) the end\W*$")
_FEWEST_WORDS = 3  # a shorter sentence must be copied exactly


def copied_sentences(sentences: Sequence[str], text: str) -> list[int]:
    """The indexes of the sentences that `text` is made of, in its order. Empty if it has anything of its own."""
    letters = letters_and_digits(text)
    for index, sentence in enumerate(sentences):
        if letters and letters == letters_and_digits(sentence):
            return [index]

    words = _telling_words(text)
    if len(words) < _FEWEST_WORDS:
        return []
    sentence_words = [_telling_words(sentence) for sentence in sentences]
    # For each number of the text's first words, the sentences that make them up. Pupils leave full stops out.
    copies_before: dict[int, list[int]] = {0: []}
    for start in range(len(words)):
        if start not in copies_before:
            continue
        for index, source in enumerate(sentence_words):
            end = start + len(source)
            if source and _are_same_words(words[start:end], source):
                copies_before.setdefault(end, [*copies_before[start], index])
    return copies_before.get(len(words), [])


def _telling_words(text: str) -> list[str]:
    plain = _SIGN_OFF.sub("", clean(text).lower()).replace("'", "")
    return [word for word in _WORD.findall(plain) if word not in _FILLERS]


def _are_same_words(first: Sequence[str], second: Sequence[str]) -> bool:
    if len(first) != len(second):
        return False
    return all(a == b or is_misspelling(a, b) or is_misspelling(b, a) for a, b in zip(first, second, strict=True))
