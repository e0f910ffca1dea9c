"""Reading, checking and splitting files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from storyend.api.common import listed
from storyend.errors import StoryEndError
from storyend.evaluation.inspection import inspect
from storyend.evaluation.standard_split import write_split
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.records import BadRow, Checked, Story
from storyend.storage.opening import FileName


def read_stories(file: FileName, **options: Any) -> Iterator[Story | BadRow]:
    """The file's stories, one at a time. There is a `BadRow` only with `skip_bad=True`."""
    reading = Reading(file, ReadOptions.given(options))
    reading.require_stories()
    return iter(reading)


def check(files: FileName | Iterable[FileName], **options: Any) -> Checked:
    """What each file holds, what is odd about it, and the stories that any two share. Bad rows are listed."""
    return inspect(_readings(files, options | {"skip_bad": True}, references=False))


def split(files: FileName | Iterable[FileName], *, out: FileName, **options: Any) -> dict[str, int]:
    """Makes the standard train.csv, validation.csv and test.csv of the official ROCStories downloads."""
    return write_split(_readings(files, options, references=True), out)


def _readings(files: FileName | Iterable[FileName], options: dict[str, Any], *, references: bool) -> list[Reading]:
    readings = [Reading(file, ReadOptions.given(options), references=references) for file in listed(files)]
    if not readings:
        raise StoryEndError("no file was named. Name at least one.")
    return readings
