"""The names in a story, by their capital letters."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping

from storyend.text.sentences import TITLES

_NAME = re.compile(r"\b[A-Z][a-z]+\b")
# What follows these is more often a place, a date or a thing.
_BEFORE_A_THING = re.compile(r"\b(?:the|an?|in|on|at|of|from|last|next|every) $", re.IGNORECASE)
PRONOUNS = frozenset("i me my we us our he him his she her hers they them their himself herself".split())


def names_in(text: str) -> list[str]:
    """The words that are always capitalised and look like people's names, in order of first appearance."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    not_names = {*ENGLISH_STOP_WORDS, *TITLES, *re.findall(r"\b[a-z]+\b", text)}
    counts: Counter[str] = Counter()
    for match in _NAME.finditer(text):
        name, before = match[0], text[max(match.start() - 8, 0) : match.start()]
        if _BEFORE_A_THING.search(before):
            not_names.add(name.lower())
        # Any word may be capitalised once at the start of a sentence.
        is_mid_sentence = bool(re.search(r"[a-z,] $", before))
        counts[name] += 2 if is_mid_sentence else 1
    return [name for name, count in counts.items() if count > 1 and name.lower() not in not_names]


def renamed(text: str, swaps: Mapping[str, str]) -> str:
    return _NAME.sub(lambda match: swaps.get(match[0], match[0]), text)
