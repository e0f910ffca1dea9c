"""A prompt that is longer than the model's context is refused, and never cut in silence."""

from __future__ import annotations

import re
from collections.abc import Sequence

from storyend.errors import NoEnding
from storyend.protocols import Message

_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window)|maximum (?:context|model length)|too (?:long|many tokens)", re.I
)
_LONG_PROMPT = 500  # words; no context is shorter than that
_REAL_COUNT = 128  # tokens; a lower count is a placeholder


def says_too_long(reason: str) -> bool:
    return bool(_TOO_LONG.search(reason))


def too_long(model: str, reason: str) -> NoEnding:
    return NoEnding(
        f"the story is too long for the context of {model} ({reason}). "
        "Shorten it, or run the model with a larger context (--context, or the server's own setting)."
    )


def require_all_read(model: str, messages: Sequence[Message], prompt_tokens: object) -> None:
    """Some servers cut a long prompt and answer 200. Their count shows it, since a word is at least one token."""
    words = sum(len(message.content.split()) for message in messages)
    if isinstance(prompt_tokens, int) and words > _LONG_PROMPT and _REAL_COUNT <= prompt_tokens < 0.9 * words:
        raise too_long(model, f"the server read only {prompt_tokens:,} tokens of {words:,} words")
