"""Splits a story into sentences by rule, so that reading a file needs no model."""

from __future__ import annotations

import re

from storyend.text.cleaning import clean

_END = re.compile(r"""(?<![.!?])([.!?]+)(["')\]]*) """)
TITLES = frozenset("mr mrs ms mx dr prof st mt ft capt sgt lt col gen gov sen rev fr det".split())
_NEVER_LAST = TITLES | {"vs", "e.g", "i.e", "approx"}
_ABBREVIATIONS = frozenset(
    "etc jr sr inc ltd co corp ave rd blvd dept lb lbs oz ph.d jan feb aug sept oct nov dec".split()
)
_INITIALS = re.compile(r"\d*(?:[a-z]\.)+[a-z]")
_OPENERS = frozenset(
    "i he she it we they you the a an this that there then but so when after his her my our their".split()
)
_DAYS = frozenset("monday tuesday wednesday thursday friday saturday sunday".split())
_SPEECH = re.compile(
    r"(?:(?:the |my |his |her |mr\. |mrs\. |dr\. )?\w+ )?"
    r"(?:said|says|asked|asks|cried|shouted|yelled|screamed|whispered|replied|answered|called"
    r"|exclaimed|muttered|thought|wondered|begged)(?: \w+){0,2}[.,]",
    re.IGNORECASE,
)
_LOOK = 60  # characters on each side of a mark that decide about it


def split_sentences(text: str) -> tuple[str, ...]:
    """A blank line always ends a sentence. A line break does where the lines have no full stops."""
    blocks = re.split(r"\n\s*\n", text) if re.search(r"[.!?]", text) else text.splitlines()
    return tuple(sentence for block in blocks for sentence in _split(clean(block)))


def _split(text: str) -> list[str]:
    sentences = []
    start = 0
    for mark in _END.finditer(text):
        before = text[max(start, mark.start() - _LOOK) : mark.start()]
        if _ends_sentence(before, mark[1], mark[2], text[mark.end() : mark.end() + _LOOK]):
            sentences.append(text[start : mark.end() - 1])
            start = mark.end()
    return [*sentences, text[start:]] if text else []


def _ends_sentence(before: str, mark: str, closers: str, after: str) -> bool:
    opening = re.search(r"\w+", after)
    if opening is None or after[0] in ".,!?;:" or not re.search(r"\w", before):
        return False
    following = opening[0]
    if closers and mark != ".":
        return not (_SPEECH.match(after) or (following.islower() and not before.islower()))
    if mark.startswith(".."):
        return following[0].isupper()
    return mark != "." or bool(closers) or _is_full_stop(before, following)


def _is_full_stop(before: str, following: str) -> bool:
    words = before.split(" ")
    spelt = words[-1].lstrip("\"'([")
    word = spelt.lower()
    opens = following.lower() in _OPENERS and (following[0].isupper() or before.islower())
    if word in _NEVER_LAST:
        return word in ("st", "dr") and opens
    if word == "no":
        return not following.isdigit()
    if word.endswith(("a.m", "p.m")):
        # "At 9 a.m. Mara left" has no room for a verb before the time; "She left at 9 a.m. Mara" has.
        adverbial = len(words) <= 4 and words[0].lower() in ("at", "by", "around", "before", "after")
        return not adverbial and (opens or (following[0].isupper() and following.lower() not in _DAYS))
    if word in _ABBREVIATIONS - {"jan"} or _INITIALS.fullmatch(word):
        return opens
    if len(spelt) == 1 and spelt.isupper() and spelt != "I":
        graded = len(words) > 1 and words[-2].lower() in ("a", "an", "plan", "vitamin")
        return opens or graded
    return not (word == "jan" and following.isdigit())
