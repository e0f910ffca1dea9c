"""The markers that corpora for language models leave in their text."""

from __future__ import annotations

import re

END_OF_TEXT = "<|endoftext|>"
_MARKER = re.compile(r"</?s>|<(?:eos|bos|sep|pad|newline)>|<\|\w+\|>|\[(?:SEP|CLS)\]", re.IGNORECASE)
# These may be the story's own, so they are kept.
_SUSPECT = re.compile(
    r"""</?[A-Za-z]\w{0,20}\ ?/?>           # another tag
    | ^\[\ ?[A-Z]{2}\ ?\]                   # a forum's tag, such as [WP]
    | \\n                                   # a line break that was saved as two characters
    | \|\|\|                                # a separator of fields
    | (?<=[.!?]\ )-?\d[\d.,\ ]{0,40}(?<=\d)$  # numbers after the last sentence
    """,
    re.VERBOSE,
)


def find_marker(text: str) -> str | None:
    marker = _MARKER.search(text)
    return marker[0] if marker else None


def without_markers(text: str) -> str:
    """A marker ends a sentence, as a blank line does. `<newline>` is only a line break."""
    return _MARKER.sub("\n\n", text.replace("<newline>", "\n"))


def find_suspect(text: str) -> str | None:
    """Something in a story that is probably no part of it."""
    suspect = _SUSPECT.search(text)
    return suspect[0] if suspect else None
