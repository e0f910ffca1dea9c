"""The options of a quiz, with their defaults and limits."""

from __future__ import annotations

from pydantic import Field

from storyend.settings import Settings

FEWEST_CHOICES, MOST_CHOICES = 2, 4
TITLE_CHARACTERS = 200


class QuizOptions(Settings):
    choices: int = Field(2, ge=FEWEST_CHOICES, le=MOST_CHOICES)
    seed: int = 0
    title: str = Field("Pick the right ending", min_length=1, max_length=TITLE_CHARACTERS)
    # In log-odds. Endings that differ by a few words score alike, so a margin of 2 leaves out most stories.
    margin: float = Field(0.5, ge=0)
