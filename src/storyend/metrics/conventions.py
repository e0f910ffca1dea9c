"""The three ways to tokenise a text before it is scored. All of them ignore letter case."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable

from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from storyend.text.cleaning import STRAIGHT_QUOTES, TOKEN, join_clitics

_TOKENISER_13A = Tokenizer13a()


def _story_tokens(text: str) -> list[str]:
    normalised = unicodedata.normalize("NFKC", text).translate(STRAIGHT_QUOTES).lower()
    single_spaced = " ".join(normalised.split())
    return TOKEN.findall(join_clitics(single_spaced))


def _whitespace_tokens(text: str) -> list[str]:
    return text.lower().split()


def _13a_tokens(text: str) -> list[str]:
    tokenised: str = _TOKENISER_13A(text.lower())
    return tokenised.split()


CONVENTIONS: dict[str, Callable[[str], list[str]]] = {
    "story": _story_tokens,
    "whitespace": _whitespace_tokens,
    "13a": _13a_tokens,
}
