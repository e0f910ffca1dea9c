"""Words and phrases that an ending may not hold."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib import resources

from storyend.text.cleaning import clean

_BETWEEN_WORDS = r"[\s_\-\u2010-\u2015]+"
_LETTER = r"[^\W_\u2e80-\u9fff]"  # Chinese and Japanese have no spaces to end a word


class Bans:
    """Phrases, matched as whole words in any letter case. Hyphens, dashes and spaces count as the same."""

    def __init__(self, phrases: Sequence[str]) -> None:
        alternatives = set()
        self.longest = 0  # in words
        for phrase in map(clean, phrases):
            for spelling in (phrase, phrase.casefold()):
                words = [word for word in re.split(_BETWEEN_WORDS, spelling) if word] or [spelling]
                pattern = _BETWEEN_WORDS.join(map(re.escape, words))
                alternatives.add(pattern.replace("ss", "(?:ss|ß)"))  # IGNORECASE knows no change of length
                self.longest = max(self.longest, len(words))
        any_phrase = "|".join(sorted(alternatives)) or "(?!)"
        self._pattern = re.compile(f"(?<!{_LETTER})(?:{any_phrase})(?!{_LETTER})", re.IGNORECASE)

    def search(self, cleaned: str) -> re.Match[str] | None:
        """The first banned phrase in a text that has been through `clean`."""
        return self._pattern.search(cleaned)

    def allow(self, text: str) -> bool:
        return self.search(clean(text)) is None


@lru_cache(maxsize=256)
def bans_for(story: str, phrases: tuple[str, ...], *, for_children: bool) -> Bans:
    """The user's phrases. For children, also each family of unsuitable words that the story itself lacks."""
    banned = list(phrases)
    if for_children:
        for family, matcher in _unsuitable():
            if matcher.allow(story):
                banned += family
    return _compiled(tuple(banned))


@lru_cache(maxsize=32)
def _compiled(phrases: tuple[str, ...]) -> Bans:
    return Bans(phrases)


@cache
def _unsuitable() -> list[tuple[list[str], Bans]]:
    lines = resources.files("storyend.text").joinpath("unsuitable.txt").read_text(encoding="utf-8").splitlines()
    families = [line.split(", ") for line in lines if line and not line.startswith("#")]
    return [(family, Bans(family)) for family in families]
