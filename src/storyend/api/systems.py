"""The data and the outputs that are compared, from whatever form a caller gives them in."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

from storyend.api.common import listed
from storyend.errors import StoryEndError
from storyend.files.options import ReadOptions
from storyend.files.outputs import read_outputs
from storyend.files.reading import Reading
from storyend.inference.judge import Judge, JudgeLike
from storyend.inference.writer import Writer, WriterLike
from storyend.records import BadRow, Story
from storyend.sources.base import Loaded, LoadOptions
from storyend.sources.table import load
from storyend.storage.opening import FileName, shown_name
from storyend.text.stories import as_story, checked_ending, checked_endings


class Named(NamedTuple):
    name: str
    file: FileName


ModelLike = WriterLike | JudgeLike
Outputs = FileName | Sequence[str | int]
SystemOutputs = Outputs | Sequence[Outputs | Named] | Mapping[str, Outputs]


def loaded_model(model: ModelLike, options: LoadOptions) -> Loaded:
    return model.loaded if isinstance(model, Writer | Judge) else load(model, options)


def data_rows(data: object, options: ReadOptions) -> tuple[list[Any], str, list[FileName]]:
    """The data's rows, what kind they are, and the files that they came from."""
    if is_file(data):
        reading = Reading(data, options, references=True)
        return list(reading), reading.holds, list(reading.files)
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
        checked_ending(story.ending or "", f"the reference ending of item {number}")
    elif story.label not in range(1, len(story.candidates) + 1):
        raise StoryEndError(f"item {number} has the label {story.label}. Give the right ending's number, from 1.")
    if story.candidates:
        return replace(story, candidates=checked_endings(story.candidates))
    return story


def is_file(value: object) -> TypeGuard[FileName]:
    return isinstance(value, str | os.PathLike)


def named_outputs(outputs: object) -> list[tuple[str, object]]:
    """Each system's name, and its file or its strings."""
    if isinstance(outputs, Mapping):
        return [(str(name), source) for name, source in outputs.items()]
    sources = listed(outputs)
    # Plain strings are one system's outputs, unless they name files.
    are_texts = all(isinstance(source, str | int) and not _names_file(source) for source in sources)
    if sources and are_texts and not is_file(outputs):
        sources = [sources]
    return [_named(source) for source in sources]


def _named(source: object) -> tuple[str, object]:
    if isinstance(source, Named):
        return source
    if is_file(source):
        return name_and_file(source)
    return "outputs", source


def _names_file(text: str | int) -> bool:
    return isinstance(text, str) and os.path.isfile(name_and_file(text)[1])


def name_and_file(given: FileName) -> Named:
    """Reads `[NAME=]FILE`."""
    name, equals, file = os.fspath(given).partition("=")
    if equals and name and not os.path.exists(given):
        return Named(name, file)
    return Named(Path(shown_name(given)).name, given)


def lined_up(name: str, outputs: object, rows: Sequence[object], *, choices: bool) -> list[str]:
    ids = [None if isinstance(row, BadRow) else getattr(row, "id", "?") for row in rows]
    if is_file(outputs):
        return read_outputs(outputs, ids, choices=choices)
    strings = [str(output) for output in listed(outputs)]
    if len(strings) != len(rows):
        raise StoryEndError(f"{name} has {len(strings)} outputs, and the data has {len(rows)} rows. Give one for each.")
    return [text for text, id in zip(strings, ids, strict=True) if id is not None]
