"""What a wrong ending must be like, as far as that needs no model."""

from __future__ import annotations

import re

from storyend.findings import check_ending
from storyend.quizzes.items import QuizEnding
from storyend.records import Story
from storyend.text.cleaning import letters_and_digits
from storyend.text.sentiment import sentiment
from storyend.text.words import words_of

_SPARE_WORDS = 2
_SPARE_SHARE = 0.2
_MOOD_SHIFT = 0.45  # on VADER's scale from -1 to 1, about one word such as "happy"
_NEGATIONS = frozenset({"not", "n't", "never", "no", "nobody", "nothing", "none", "cannot", "without"})
# A rewrite that adds one of these argues with the story, which a reader sees without the story.
_CONTRASTS = frozenset({"but", "instead", "however", "although", "though", "despite", "unfortunately"})
_FIRST_LETTER = re.compile(r"^\W*\w")
_CLOSING_MARKS = re.compile(r"[.!?]+$")


def typed_like(key: str, text: str) -> str:
    """`text` with the right ending's final mark and initial letter case, which would otherwise tell the two apart."""
    if key[-1] not in "\"'" and text[-1:] not in "\"'":
        marks = _CLOSING_MARKS.search(key)
        text = _CLOSING_MARKS.sub("", text) + (marks[0] if marks else "")
    in_case = str.lower if key.lstrip("\"'(")[:1].islower() else str.upper
    return _FIRST_LETTER.sub(lambda match: in_case(match[0]), text)


def fault_of(story: Story, key: str, ending: QuizEnding) -> str | None:
    """Why `ending` cannot stand beside the right ending `key`."""
    text = ending.text
    if letters_and_digits(text) == letters_and_digits(key):
        return "it was the right ending"
    key_length = len(key.split())
    if abs(len(text.split()) - key_length) > max(_SPARE_WORDS, _SPARE_SHARE * key_length):
        return "it was too long or too short"
    # A finding that the right ending shares, such as a refrain's, does not tell the two apart.
    allowed = {"contradicts", ending.kind, *(finding.kind for finding in check_ending(story, key))}
    if any(finding.kind not in allowed for finding in check_ending(story, text)):
        return "it was a copy, off the topic or badly written"
    return None


def stands_out(key: str, text: str) -> bool:
    """Whether a reader might tell `text` for the wrong one without the story: it is gloomier, or it denies."""
    added_words = set(words_of(text)) - set(words_of(key))
    if added_words & (_NEGATIONS | _CONTRASTS):
        return True
    return sentiment(key) - sentiment(text) > _MOOD_SHIFT
