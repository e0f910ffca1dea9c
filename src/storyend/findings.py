"""Small checks of an ending that need no model. Writing, reranking and explanations all use these."""

from __future__ import annotations

from collections.abc import Callable

from storyend.records import Finding, Story
from storyend.text.cleaning import letters_and_digits

Check = Callable[[Story, str], Finding | None]


def has_no_words(story: Story, ending: str) -> Finding | None:
    if letters_and_digits(ending):
        return None
    return Finding("nonsense", None, "The ending has no words.")


def copies_a_sentence(story: Story, ending: str) -> Finding | None:
    letters = letters_and_digits(ending)
    for number, sentence in enumerate(story.sentences, start=1):
        if letters and letters == letters_and_digits(sentence):
            return Finding("repeats", number, f"The ending only repeats sentence {number} of the story.")
    return None


CHECKS: list[Check] = [copies_a_sentence, has_no_words]


def check_ending(story: Story, ending: str) -> tuple[Finding, ...]:
    """What the checks find, the most serious first. A sound ending has no findings."""
    results = (check(story, ending) for check in CHECKS)
    return tuple(finding for finding in results if finding is not None)
