"""The one error that callers catch."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches


class StoryEndError(Exception):
    """Something that is the user's to fix. The message gives the cause and the remedy."""


def suggest(unknown: str, known: Iterable[str]) -> str:
    """The remedy for a misspelt name."""
    nearest = get_close_matches(unknown, list(known), n=1, cutoff=0)
    return f"Did you mean {nearest[0]}?" if nearest else ""


def require_one_of(option: str, value: object, known: Iterable[str]) -> None:
    names = list(known)
    if value not in names:
        raise StoryEndError(f"{option} cannot be {value!r}. Use one of: {', '.join(names)}.")
