"""Lower-cased tokens by rule, for the models that need no parser."""

from __future__ import annotations

import re
from collections.abc import Container

from storyend.text.cleaning import clean

_WORD = re.compile(r"[^\W_]+?(?=n't\b)|n't\b|'(?:s|m|d|ve|ll|re)\b|[^\W_]+|\S")


def words_of(text: str) -> list[str]:
    return _WORD.findall(clean(text).lower())


def unknown_share(text: str, known: Container[str]) -> float:
    """The share of words that are known in no letter case. A capitalised one passes for a name."""
    words = [word for word in _WORD.findall(text) if word.isalpha()]
    unknown = [
        word
        for word in words
        if not (word.istitle() or word in known or word.lower() in known or word.capitalize() in known)
    ]
    return len(unknown) / len(words) if words else 1.0
