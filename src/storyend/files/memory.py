"""Takes what a Python program holds: open files, dicts, DataFrames and datasets.

They are copied to a temporary file, so that they are read by the same rules as any other file. Neither pandas nor
Hugging Face `datasets` is imported: their objects are known by their attributes.
"""

from __future__ import annotations

import datetime
import io
import json
import math
import numbers
import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

from storyend.errors import StoryEndError
from storyend.files.building import Needs, build_story
from storyend.files.columns import could_be_header, recognise
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.files.rows import cell_text
from storyend.files.texts import whole_text
from storyend.records import Ending, Story, Written
from storyend.storage.opening import FileName, Source, TemporaryInput, suffix_of
from storyend.text.stories import StoryLike, as_story, column_names

# A file's name, an open file, a DataFrame, a dataset, a dict of columns or of rows by id, or a list of rows.
Data: TypeAlias = FileName | Iterable[Any]


def is_file(value: object) -> TypeGuard[FileName]:
    return isinstance(value, str | os.PathLike)


def is_open_file(value: object) -> bool:
    return callable(getattr(value, "read", None))


def is_table(value: object) -> bool:
    """Whether it is a DataFrame or a dataset. A streamed dataset has no length, and counts as a stream of dicts."""
    return isinstance(value, Sized) and column_names(value) is not None


def is_list(value: object) -> TypeGuard[Iterable[Any]]:
    """Whether it is a list, an array, a column or a stream, and nothing more."""
    if isinstance(value, str | bytes | Mapping) or is_open_file(value) or is_table(value):
        return False
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def as_mapping(value: Any) -> Mapping[Any, Any] | None:
    """A dict, or a pandas Series whose index is text: a DataFrame's row, or a column by id."""
    if isinstance(value, Mapping):
        return value
    if getattr(value, "ndim", None) == 1 and hasattr(value, "to_dict"):
        mapping: dict[object, object] = value.to_dict()
        if len(mapping) == len(value) and all(isinstance(key, str) for key in mapping):
            return mapping
    return None


def as_file(data: object, name: str = "the data") -> FileName:
    """A file that holds `data`, which is any kind of `Data`. Messages call it `name`, unless it has one."""
    if is_file(data):
        return data
    if is_open_file(data):
        return _copy_of(data, name)
    file = TemporaryInput(name, ".jsonl")
    with open(file, "w", encoding="utf-8") as stream:
        for row in _rows(data, name):
            stream.write(json.dumps(plain(row)) + "\n")
    return file


def as_files(values: object) -> list[FileName]:
    """For an argument that takes one input or several."""
    if values is None:
        return []
    if not is_list(values):
        return [as_file(values)]
    items = list(values)
    if any(isinstance(item, Mapping | Story | Written) for item in items):
        return [as_file(items)]
    return [as_file(item, f"input {number}") for number, item in enumerate(items, start=1)]


def given_story(story: StoryLike, id: str = "1") -> Story:
    """As `as_story`, and also from an open file, or from a dict with the keys that a file's row would have."""
    if is_open_file(story):
        return as_story(whole_text(Source(as_file(story))), id)
    row = as_mapping(story)
    if row is None:
        return as_story(story, id)
    cells = plain(row)
    if not could_be_header(list(cells), ReadOptions()):
        raise StoryEndError(f"there is no story among the keys: {', '.join(cells)[:200]}. Name its key story.")
    columns = recognise(list(cells), ReadOptions(), stories_only=True)
    given_id = cell_text(cells.get(columns.id)) if columns.id else ""
    # One row does not show whether labels count from 0, and neither writing nor choosing needs them.
    unlabelled = replace(columns, label=None)
    needs = Needs.ENDINGS if columns.candidates else Needs.STORY
    return build_story(cells, unlabelled, given_id or id, last_is_ending=columns.layout == "rocstories", needs=needs)


def given_stories(stories: Iterable[Any], *, endings: bool = False, unchecked_endings: bool = False) -> Iterable[Any]:
    """The stories of a table, a dict or an open file. Anything else is returned as it is, to be taken item by item.

    With `endings`, each story needs endings to choose between, and with `unchecked_endings`, endings to review.
    """
    if isinstance(stories, Mapping) and _is_one_row(stories):
        return stories
    if not (isinstance(stories, Mapping) or is_table(stories) or is_open_file(stories)):
        return stories
    file = as_file(stories)
    reading = Reading(file, ReadOptions(), endings=endings, unchecked_endings=unchecked_endings, stories_only=True)
    reading.require_stories()
    return reading


def plain(value: Any) -> Any:
    """The value in JSON's types. A missing value, such as NaN, becomes `None`."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Ending):
        return {"text": value.text}
    if isinstance(value, Written):
        return plain(value.endings)
    if isinstance(value, Story):
        return list(value.sentences)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if is_list(value):
        return [plain(item) for item in value]
    if type(value).__name__ in ("NAType", "NaTType"):  # the missing values of pandas
        return None
    if isinstance(value, numbers.Number | os.PathLike | datetime.date | datetime.time | datetime.timedelta):
        return str(value)
    # Not as text, which would pass for a story or an ending.
    return {"type": type(value).__name__}


def table_rows(table: Any) -> Iterable[Mapping[str, object]]:
    """The rows of a DataFrame of pandas or Polars, of an Arrow table, or of a dataset."""
    if hasattr(table, "reset_index"):
        named_levels = [level for level in table.index.names if level is not None and level not in table.columns]
        table = table.reset_index(named_levels) if named_levels else table
        if not table.columns.is_unique:
            raise StoryEndError("two of the DataFrame's columns have one name. Rename one of them.")
        table = table.to_dict("records")
    for method in ("to_dicts", "to_pylist", "to_list"):
        if hasattr(table, method):
            table = getattr(table, method)()
    rows: Iterable[Mapping[str, object]] = table
    return rows


def refuse_splits(data: Mapping[Any, Any], name: str) -> None:
    splits = [str(key) for key, value in data.items() if column_names(value) is not None]
    if splits:
        raise StoryEndError(f"{name} has several tables: {', '.join(splits)}. Give one, as in data[{splits[-1]!r}].")


def _rows(data: object, name: str) -> Iterator[object]:
    if isinstance(data, Mapping):
        yield from _rows_of_mapping(data, name)
    elif is_table(data):
        yield from table_rows(data)
    elif is_list(data):
        yield from map(_row, data)
    else:
        raise StoryEndError(
            f"{name} cannot be {type(data).__name__}. Give a file, a list, a dict, a DataFrame or a dataset."
        )


def _rows_of_mapping(data: Mapping[Any, Any], name: str) -> Iterator[object]:
    refuse_splits(data, name)
    if _is_one_row(data):
        yield data
    elif could_be_header(list(map(str, data)), ReadOptions()) or "id" in data:
        columns = [list(column.values() if isinstance(column, Mapping) else column) for column in data.values()]
        if len(set(map(len, columns))) > 1:
            raise StoryEndError(f"the columns of {name} differ in length. Give each a value for every story.")
        for values in zip(*columns, strict=True):
            yield dict(zip(data, values, strict=True))
    else:
        for id, item in data.items():
            yield {**_row(item), "id": id}


def _is_one_row(data: Mapping[Any, Any]) -> bool:
    has_columns = could_be_header(list(map(str, data)), ReadOptions()) or "id" in data
    return has_columns and not all(is_list(value) or isinstance(value, Mapping) for value in data.values())


def _row(item: object) -> Mapping[str, object]:
    story = item.story if isinstance(item, Written) else item
    if not isinstance(story, Story):
        return as_mapping(item) or {"story": item}
    row: dict[str, object] = {"id": story.id, "story": story.sentences}
    if story.references:
        row["ending"] = story.references if story.other_endings else story.ending
    if story.candidates:
        row |= {"endings": story.candidates, "label": story.label}
    return row


def _copy_of(stream: Any, name: str) -> TemporaryInput:
    """What is left to read of an open file."""
    if is_file(getattr(stream, "name", None)):
        name = os.fspath(stream.name)
    try:
        content = stream.read()
    except (OSError, ValueError) as error:
        raise StoryEndError(f"{name} cannot be read ({error}). Give its name, or open it with mode 'rb'.") from error
    # Only a file that was opened with `open(name, "rb")` is still compressed.
    suffix = "".join(Path(name).suffixes[-2:]) if isinstance(stream, io.BufferedReader) else suffix_of(name)
    file = TemporaryInput(name, suffix)
    Path(file).write_bytes(content.encode("utf-8-sig", "replace") if isinstance(content, str) else content)
    return file
