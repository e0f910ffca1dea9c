"""Small checks of an ending that need no model. Writing, reranking, choosing, reviews and explanations all use these.

A finding here rules an ending out, so each check fires only when it is sure, and leaves the rest to a judge.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from storyend.records import Finding, Story
from storyend.text.copies import copied_sentences
from storyend.text.english import is_gibberish, is_other_language, plain_words
from storyend.wording import and_list

Check = Callable[[Story, str], Finding | None]

_REPEATS = 3  # "ha ha ha"
_PUNCTUATED_REPEATS = 6  # "Tick. Tick. Tick." can end a story
_LONGEST_REPEATED = 3  # words
_PUNCTUATION_BETWEEN_WORDS = re.compile(r"\w ?[^\w\s']\W*\w")


def has_no_words(story: Story, ending: str) -> Finding | None:
    if plain_words(ending):
        return None
    return Finding("nonsense", None, "The ending has no words.")


def copies_a_sentence(story: Story, ending: str) -> Finding | None:
    numbers = sorted({index + 1 for index in copied_sentences(story.sentences, ending)})
    if not numbers:
        return None
    named = f"sentences {and_list(numbers)}" if len(numbers) > 1 else f"sentence {numbers[0]}"
    return Finding("repeats", numbers[0], f"The ending only repeats {named} of the story.")


def repeats_a_word(story: Story, ending: str) -> Finding | None:
    words = plain_words(ending)
    fewest = _PUNCTUATED_REPEATS if _PUNCTUATION_BETWEEN_WORDS.search(ending) else _REPEATS
    for length in range(1, _LONGEST_REPEATED + 1):
        repeats = len(words) // length
        if repeats >= fewest and words == words[:length] * repeats:
            return Finding("nonsense", None, "The ending only says the same thing over and over.")
    return None


def has_no_real_words(story: Story, ending: str) -> Finding | None:
    text = str(story)
    if not is_gibberish(ending, known=plain_words(text)):
        return None
    # The check knows only English, and a chat model may end a story in any language.
    if is_other_language(text) or is_gibberish(text):
        return None
    return Finding("nonsense", None, "The ending is not made of English words.")


CHECKS: list[Check] = [copies_a_sentence, has_no_words, repeats_a_word, has_no_real_words]


def check_ending(story: Story, ending: str) -> tuple[Finding, ...]:
    """What the checks find, the most serious first, with one finding of a kind. A sound ending has no findings."""
    by_kind: dict[str, Finding] = {}
    for check in CHECKS:
        if finding := check(story, ending):
            by_kind.setdefault(finding.kind, finding)
    return tuple(by_kind.values())
