"""The files of `--prompt` and `--examples`. Each is read once, for as long as it does not change."""

from __future__ import annotations

from functools import lru_cache
from itertools import islice
from pathlib import Path

from storyend.errors import StoryEndError
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.files.texts import whole_text
from storyend.records import Story
from storyend.storage.opening import Source

_DEFAULT_SHOTS = 4


def read_template(file: Path) -> str:
    return _template(file, _modified(file))


def read_examples(file: Path, shots: int | None) -> tuple[Story, ...]:
    """The file's first `shots` stories with their endings. By default, up to four."""
    return _examples(file, _modified(file), shots)


def _modified(file: Path) -> int | None:
    return file.stat().st_mtime_ns if file.exists() else None  # the reader reports a missing file


@lru_cache(maxsize=8)
def _template(file: Path, modified: int | None) -> str:
    template = whole_text(Source(file, None))
    if "{story}" not in template:
        raise StoryEndError(f"the prompt {file} has no {{story}}. Put that where the story should go.")
    return template


@lru_cache(maxsize=8)
def _examples(file: Path, modified: int | None, shots: int | None) -> tuple[Story, ...]:
    reading = Reading(file, ReadOptions(), references=True)
    reading.require_stories()
    stories = (row for row in reading if isinstance(row, Story) and row.ending)
    examples = tuple(islice(stories, _DEFAULT_SHOTS if shots is None else shots))
    if len(examples) < (1 if shots is None else shots):
        raise StoryEndError(f"{file} has only {len(examples)} stories with endings. Add more, or pass fewer --shots.")
    return examples
