"""The plain stories that a judge is trained on besides its cloze items."""

from __future__ import annotations

from storyend.errors import StoryEndError
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.records import Story

_MIN_STORIES = 10


def background_stories(file: str) -> list[Story]:
    """Reads `file`, which must hold stories with one ending each."""
    reading = Reading(file, ReadOptions(), references=True)
    stories = list(reading) if reading.holds == "stories" else []
    if len(stories) < _MIN_STORIES:
        raise StoryEndError(
            f"{reading.name} does not hold {_MIN_STORIES} stories with one ending each. "
            "Set stories to a file that does."
        )
    return [Story(story.sentences, ending=story.ending) for story in stories]
