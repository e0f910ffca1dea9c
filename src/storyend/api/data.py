"""Reading, checking and splitting files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Unpack

from storyend.errors import StoryEndError
from storyend.evaluation.inspection import inspect
from storyend.evaluation.standard_split import write_split
from storyend.files.memory import Data, as_file, as_files
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.keywords import ReadKeywords
from storyend.records import BadRow, Checked, Story
from storyend.storage.opening import FileName


def read_stories(file: Data, **options: Unpack[ReadKeywords]) -> Iterator[Story | BadRow]:
    """Yields a file's stories, one at a time.

    Args:
        file: A text file, table, workbook or JSON file; `-` is standard input. Or an open file, a DataFrame, a
            dataset or dicts.
        **options: How to read it. With `skip_bad=True`, a bad row is yielded as a `BadRow` and raises no error.
    """
    reading = Reading(as_file(file), ReadOptions.given(options))
    reading.require_stories()
    return iter(reading)


def check(files: Data, **options: Unpack[ReadKeywords]) -> Checked:
    """Says what each file holds, what is odd about it, its bad rows, and the stories that any two files share.

    Args:
        files: One file, or several.
        **options: How to read them.
    """
    return inspect(_readings(files, {**options, "skip_bad": True}, references=False))


def split(files: Data, *, out: FileName, **options: Unpack[ReadKeywords]) -> dict[str, int]:
    """Makes the standard train, validation and test sets, and returns the number of stories in each.

    Args:
        files: The official ROCStories downloads.
        out: The folder for train.csv, validation.csv and test.csv.
        **options: How to read the files.
    """
    return write_split(_readings(files, options, references=True), out)


def _readings(files: Data, options: Mapping[str, object], *, references: bool) -> list[Reading]:
    readings = [Reading(file, ReadOptions.given(options), references=references) for file in as_files(files)]
    if not readings:
        raise StoryEndError("no file was named. Name at least one.")
    return readings
