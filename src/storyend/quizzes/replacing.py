"""Replaces some words of an ending, and leaves no seam."""

from __future__ import annotations

import re

_SENTENCE_START = re.compile(r"""(?:^|[.!?]["']? )["']?$""")
_ARTICLE = re.compile(r"\b([Aa])n? $")
_DETERMINER = re.compile(r"\b(?:the|an?|my|your|his|its|our|their) $", re.IGNORECASE)
_LEADING_ARTICLE = re.compile(r"^(?:the|an?) ", re.IGNORECASE)
_SOUNDS_LIKE_A_VOWEL = re.compile(r"(?!uni|us[eu]|eu|one\b)[aeiou]|hour|honest|honou?r|heir", re.IGNORECASE)


def replaced(text: str, old: str, new: str) -> str | None:
    """`text` with `new` for each `old`, as whole words in any letter case. It is `None` if there is no `old`."""
    first, *rest = re.split(rf"(?<!\w){re.escape(old)}(?!\w)", text, flags=re.IGNORECASE)
    if not rest:
        return None
    result = first
    for after in rest:
        words = _LEADING_ARTICLE.sub("", new) if _DETERMINER.search(result) else new
        if _SENTENCE_START.search(result):
            words = words[0].upper() + words[1:]
        if article := _ARTICLE.search(result):
            result = f"{result[: article.start()]}{article_for(words, like=article[1])} "
        result += words + after
    return result


def article_for(word: str, *, like: str) -> str:
    """`a` or `an`, in the letter case of the article that it replaces."""
    return like[0] + ("n" if _SOUNDS_LIKE_A_VOWEL.match(word) else "")


def with_overlap(text: str, old: str, new: str) -> str:
    """`old`, and what follows it in its sentence, if `new` runs on into that. Those words would else stand twice."""
    last_words = " ".join(new.split()[-2:])
    if " " not in last_words or last_words.lower() in old.lower():
        return old
    match = re.search(rf"(?<!\w){re.escape(old)}[^.!?]*?(?<!\w){re.escape(last_words)}(?!\w)", text, re.IGNORECASE)
    return match[0] if match else old
