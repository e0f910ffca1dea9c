"""The data and the outputs that are compared, from whatever form a caller gives them in."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from storyend.api.common import (
    listed,
)
from storyend.errors import StoryEndError
from storyend.files.options import ReadOptions
from storyend.files.outputs import read_outputs
from storyend.files.reading import Reading
from storyend.records import BadRow, Story
from storyend.storage.opening import FileName, shown_name
from storyend.text.stories import as_story, checked_endings, checked_text


class Named(NamedTuple):
    name: str
    file: FileName


def data_rows(data: Any, options: ReadOptions) -> tuple[list[Any], str, list[Any]]:
    """The data's rows, what kind they are, and the files that they came from."""
    if is_file(data):
        reading = Reading(data, options, references=True)
        return list(reading), reading.holds, reading.files
    rows = [_row(number, item) for number, item in enumerate(listed(data), start=1)]
    kinds = {bool(row.candidates) for row in rows if isinstance(row, Story)}
    if len(kinds) > 1:
        raise StoryEndError("the data mixes cloze items and plain stories. Score them apart.")
    return rows, "cloze" if True in kinds else "stories", []


def _row(number: int, item: Any) -> Story | BadRow:
    if isinstance(item, BadRow):
        return item
    story = as_story(item, str(number)) if isinstance(item, Story) else Story((), str(number), item)
    if not story.candidates:
        checked_text(story.ending or "", f"the reference ending of item {number}")
    elif story.label not in range(1, len(story.candidates) + 1):
        raise StoryEndError(f"item {number} has the label {story.label}. Give the right ending's number, from 1.")
    return replace(story, candidates=checked_endings(story.candidates)) if story.candidates else story


def is_file(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def named_outputs(outputs: Any) -> list[tuple[str, Any]]:
    if isinstance(outputs, Mapping):
        return [(str(name), own) for name, own in outputs.items()]
    given = listed(outputs)
    # Plain strings are one system's outputs, unless they name files.
    if not is_file(outputs) and given and all(isinstance(own, str | int) and not _names_file(own) for own in given):
        given = [given]
    return [
        own if isinstance(own, Named) else name_and_file(own) if is_file(own) else ("outputs", own) for own in given
    ]


def _names_file(text: str | int) -> bool:
    return isinstance(text, str) and os.path.isfile(name_and_file(text)[1])


def name_and_file(given: FileName) -> Named:
    """Reads `[NAME=]FILE`."""
    name, found, file = os.fspath(given).partition("=")
    if found and name and not os.path.exists(given):
        return Named(name, file)
    return Named(Path(shown_name(given)).name, given)


def lined_up(name: str, outputs: Any, rows: Sequence[Any], *, choices: bool) -> list[str]:
    ids = [None if isinstance(row, BadRow) else getattr(row, "id", "?") for row in rows]
    if is_file(outputs):
        return read_outputs(outputs, ids, choices=choices)
    strings = [str(own) for own in listed(outputs)]
    if len(strings) != len(rows):
        raise StoryEndError(f"{name} has {len(strings)} outputs, and the data has {len(rows)} rows. Give one for each.")
    return [text for text, id in zip(strings, ids, strict=True) if id is not None]
