"""The three ways of cutting a text into tokens before it is scored."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable

from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from storyend.text.cleaning import STRAIGHT_QUOTES, TOKEN, join_clitics

_13A = Tokenizer13a()


def _story(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).translate(STRAIGHT_QUOTES).lower()
    return TOKEN.findall(join_clitics(" ".join(plain.split())))


CONVENTIONS: dict[str, Callable[[str], list[str]]] = {
    "story": _story,
    "whitespace": lambda text: text.lower().split(),
    "13a": lambda text: _13A(text.lower()).split(),
}
