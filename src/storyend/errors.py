"""The one error that callers catch, and its kinds."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches


class StoryEndError(Exception):
    """Something that is the user's to fix. The message gives the cause and the remedy."""


class NoEnding(StoryEndError):
    """A model gave no ending for one story. The other stories of a file are still written."""


class ServerError(StoryEndError):
    """A model's server failed, or refused a request."""


class DroppedReply(ServerError):
    """A reply broke off. The same request may succeed if it is sent again."""


class ReplyCutOff(Exception):
    """An engine raises this after the last piece of a reply that reached its limit of tokens."""


def suggest(unknown: str, known: Iterable[str]) -> str:
    """The remedy for a misspelt name."""
    nearest = get_close_matches(unknown, list(known), n=1, cutoff=0)
    return f"Did you mean {nearest[0]}?" if nearest else ""


def require_one_of(option: str, value: object, known: Iterable[str]) -> None:
    names = list(known)
    if value not in names:
        raise StoryEndError(f"{option} cannot be {value!r}. Use one of: {', '.join(names)}.")
