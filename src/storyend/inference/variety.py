"""Gathers endings that differ by more than a word or two, and that are of the wanted mood."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from rapidfuzz.distance import Levenshtein

from storyend.decoding.settings import Decoding
from storyend.records import Ending, Story
from storyend.text.sentiment import SIGNS, mood_of, sentiment

Propose = Callable[[Sequence[Story], Decoding], list[list[Ending]]]

LEAST_EDITS = 3
_ROUNDS = 6
_MOOD_ROUNDS = 3  # a mood that these do not find is out of the story's reach
_ROWS = 640  # sampled at once, which bounds the memory


def varied_endings(
    propose: Propose, stories: Sequence[Story], settings: Decoding, count: int, *, enough: int | None = None
) -> list[list[Ending]]:
    """Up to `count` endings for each story, best first. The search goes on until there are `enough`.

    A beam's endings are mostly one ending reworded, so samples make up the rest, each round bolder.
    Where no ending is of the wanted mood, those that come nearest stand in.
    """
    kept: list[list[Ending]] = [[] for _ in stories]
    spare: list[list[Ending]] = [[] for _ in stories]
    enough = enough or count
    for attempt in range(1 + (_MOOD_ROUNDS if settings.mood else _ROUNDS)):
        now = _round(settings, attempt, count)
        wanted = enough if attempt > 1 or settings.decode == "consensus" else count
        short = [index for index, endings in enumerate(kept) if len(endings) < wanted]
        size = max(1, _ROWS // now.n)
        for start in range(0, len(short), size):
            some = short[start : start + size]
            for index, found in zip(some, propose([stories[index] for index in some], now), strict=True):
                fresh = (own for own in found if all(_differ(own.text, seen) for seen in settings.avoid))
                ranked = sorted(fresh, key=lambda ending: -ending.score)
                _add(kept[index], (ending for ending in ranked if fits(ending, settings)), count)
                spare[index] += ranked if settings.mood else ()
    sign = SIGNS.get(settings.mood or "", 0)
    return [
        sorted(endings, key=lambda ending: -ending.score)
        or _add([], sorted(others, key=lambda ending: -sign * sentiment(ending.text)), count)
        for endings, others in zip(kept, spare, strict=True)
    ]


def fits(ending: Ending, settings: Decoding) -> bool:
    return settings.mood is None or mood_of(ending.text) == settings.mood


def _round(settings: Decoding, attempt: int, count: int) -> Decoding:
    """What a writer is asked for."""
    # The same seed would bring the same endings, which a caller who avoids some has seen.
    seed = (settings.seed or 0) + attempt * 2**64 + len(settings.avoid) * 2**80
    if settings.decode == "consensus":
        draws = max(settings.samples, 2 * count)
        bolder = {"n": draws, "temperature": settings.temperature + 0.1 * attempt}
        return settings.model_copy(update=bolder | {"seed": seed})
    if not attempt:
        return settings
    # After a search, the best of many samples stand beside its endings. A plain sample is taken as it comes.
    draws = count if settings.decode == "sample" else min(3 * count, 64)
    unseeded = settings.seed is None and settings.decode == "sample"
    return settings.model_copy(
        update={
            "decode": "sample",
            "n": max(draws, 8 * bool(settings.mood)) * attempt,
            "temperature": settings.temperature + 0.1 * (attempt - 1),
            "seed": None if unseeded else seed,
        }
    )


def _add(kept: list[Ending], found: Iterable[Ending], count: int) -> list[Ending]:
    for ending in found:
        if len(kept) < count and all(_differ(ending.text, other.text) for other in kept):
            kept.append(ending)
    return kept


def _differ(one: str, other: str) -> bool:
    return Levenshtein.distance(_words(one), _words(other)) >= LEAST_EDITS


@lru_cache(maxsize=1024)
def _words(text: str) -> list[str]:
    return re.findall(r"[\w'-]+", text.lower())
