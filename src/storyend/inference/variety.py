"""Gathers endings that differ by more than a word or two."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from rapidfuzz.distance import Levenshtein

from storyend.decoding.settings import Decoding
from storyend.records import Ending, Story

Propose = Callable[[Sequence[Story], Decoding], list[list[Ending]]]

LEAST_EDITS = 3
_ROUNDS = 6
_ROWS = 640  # sampled at once, which bounds the memory


def varied_endings(propose: Propose, stories: Sequence[Story], settings: Decoding, count: int) -> list[list[Ending]]:
    """Up to `count` endings for each story, best first.

    A beam's endings are mostly one ending reworded, so samples make up the rest, each round bolder.
    """
    kept = [_add([], found, count) for found in propose(stories, settings)]
    # After a search, the best of many samples stand beside its endings. A plain sample is taken as it comes.
    draws = count if settings.decode == "sample" else min(3 * count, 64)
    for attempt in range(1, _ROUNDS + 1):
        short = [index for index, endings in enumerate(kept) if len(endings) < count]
        unseeded = settings.seed is None and settings.decode == "sample"
        bolder = {
            "decode": "sample",
            "n": draws * attempt,
            "temperature": settings.temperature + 0.1 * (attempt - 1),
            "seed": None if unseeded else (settings.seed or 0) + attempt * 2**64,
        }
        size = max(1, _ROWS // (draws * attempt))
        for start in range(0, len(short), size):
            some = short[start : start + size]
            found = propose([stories[index] for index in some], settings.model_copy(update=bolder))
            for index, endings in zip(some, found, strict=True):
                _add(kept[index], endings, count)
    return [sorted(endings, key=lambda ending: -ending.score) for endings in kept]


def _add(kept: list[Ending], found: Iterable[Ending], count: int) -> list[Ending]:
    for ending in sorted(found, key=lambda ending: -ending.score):
        if len(kept) < count and all(_differ(ending.text, other.text) for other in kept):
            kept.append(ending)
    return kept


def _differ(one: str, other: str) -> bool:
    return Levenshtein.distance(_words(one), _words(other)) >= LEAST_EDITS


@lru_cache(maxsize=256)
def _words(text: str) -> list[str]:
    return re.findall(r"[\w'-]+", text.lower())
