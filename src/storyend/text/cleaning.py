"""One spelling for text that people type in many ways."""

from __future__ import annotations

import re
import unicodedata

STRAIGHT_QUOTES = str.maketrans(dict.fromkeys("‘’‚‛", "'") | dict.fromkeys("“”„‟", '"'))
TOKEN = re.compile(r"\w+(?:'\w+)?|[^\w\s]")

# Terminal colour codes, control characters, marks that only steer layout, and lone surrogates.
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*[A-Za-z]"
    r"|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
    r"\ud800-\udfff]"
)
_CLITIC = re.compile(r"(?<=\w) (?=(?:n't|'(?:s|m|d|ve|ll|re))\b)", re.IGNORECASE)
_SPACED_MARK = re.compile(r" (?=[.,!?;:%)\]]+(?:\s|$|[\"']))|(?<=[$(\[]) ")
_SPACED_QUOTATION = re.compile(r'" ([^"]*?) ?"')


def clean(text: str) -> str:
    """NFKC, straight quotes, nothing invisible, and single spaces."""
    visible = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    return " ".join(visible.translate(STRAIGHT_QUOTES).split())


def join_clitics(text: str) -> str:
    """`was n't` becomes `wasn't`."""
    return _CLITIC.sub("", text)


def close_up(spaced: str) -> str:
    """Tokens with spaces between them, as a person would type them."""
    return _SPACED_MARK.sub("", join_clitics(_SPACED_QUOTATION.sub(r'"\1"', spaced)))


def letters_and_digits(text: str) -> str:
    """What stays the same however a text is spaced, punctuated or capitalised."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).lower())
