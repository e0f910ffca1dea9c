"""Reads JSON and JSON Lines."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from storyend import limits
from storyend.errors import StoryEndError
from storyend.files.columns import IDS
from storyend.files.rows import Fits, Row, Table, column_key, is_prose
from storyend.storage.opening import Source
from storyend.text.sentences import split_sentences

_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[\]{"])')
_MAX_COLUMNS = 1000
_MAX_DEPTH = 3  # of objects round the rows


def is_json(source: Source) -> bool:
    return source.suffix in (".json", ".jsonl", ".ndjson") or bool(_START.match(source.head(4096)))


def json_table(source: Source, fits: Fits | None = None, key: str | int | None = None) -> Table:
    """A row for each line, or for each item of an array.

    With `fits`, a file of one object that only wraps its rows is unwrapped. `key` picks among several lists in it.
    """
    if _is_one_document(source):
        document = _parse_document(source)
        items = document if isinstance(document, list) else [document]
        table = _table_of_items(source, items)
    else:
        table = _table(source, partial(_lines, source), "line")
    rows = table.rows()
    first_row = next(rows, None)
    if fits and first_row and next(rows, None) is None:
        return _unwrapped(source, first_row.cells, fits, key) or table
    return table


def _table(source: Source, rows: Callable[[], Iterator[Row]], unit: str) -> Table:
    """The columns are the keys of all the rows, since a row may leave some out."""
    columns: dict[str, None] = {}
    first_fault = None
    for row in rows():
        if len(columns) < _MAX_COLUMNS:
            columns |= dict.fromkeys(row.cells)
        if row.fault and first_fault is None:
            first_fault = f"{source.name}, {unit} {row.number}: {row.fault}"
    if first_fault and not columns:
        raise StoryEndError(first_fault)
    return Table(list(columns), rows, unit)


def _table_of_items(source: Source, items: Sequence[object], column: str = "story") -> Table:
    rows = [_row(number, item, column) for number, item in enumerate(items, start=1)]
    return _table(source, partial(iter, rows), "item")


def _is_one_document(source: Source) -> bool:
    first_line, _, rest = source.head(1 << 20).lstrip().partition("\n")
    first_line = first_line.rstrip()
    if first_line.startswith("["):
        return not (first_line.endswith("]") and rest.strip())
    return first_line.endswith(("{", "[", ",")) and (first_line.endswith("[") or not rest.startswith("{"))


def _parse_document(source: Source) -> object:
    text = source.head(limits.UNPACKED_BYTES + 1)
    if len(text) > limits.UNPACKED_BYTES:
        raise StoryEndError(
            f"{source.name} is past the limit of {limits.UNPACKED_BYTES // 10**6} MB for a JSON array. "
            "Save it as JSON Lines, which has no limit."
        )
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise StoryEndError(f"{source.name} is not valid JSON ({error}). Mend it there.") from error


def _lines(source: Source) -> Iterator[Row]:
    for number, line in enumerate(source.lines(), start=1):
        if line.strip():
            try:
                yield _row(number, json.loads(line))
            except (ValueError, RecursionError):
                yield Row(number, {}, "it is not valid JSON. Give one whole object a line.")


def _row(number: int, item: object, column: str = "story") -> Row:
    return Row(number, item if isinstance(item, dict) else {column: item})


def _unwrapped(
    source: Source, wrapper: Mapping[str, object], fits: Fits, key: str | int | None, depth: int = 1
) -> Table | None:
    """The rows in a file's only object, or `None` if that object is a row itself."""
    if items := _items_of_columns(wrapper):
        return _table_of_items(source, items)
    other_keys = [name for name in wrapper if column_key(name) != "stories"]
    if fits(other_keys):
        return None
    lists = {name: value for name, value in wrapper.items() if isinstance(value, list) and _holds_rows(name, value)}
    if not lists:
        inner_objects = [value for value in wrapper.values() if isinstance(value, dict)]
        if depth < _MAX_DEPTH and len(inner_objects) == 1:
            inner_table = _unwrapped(source, inner_objects[0], fits, key, depth + 1)
            if inner_table:
                return inner_table
        items = _items_by_id(wrapper)
        return _table_of_items(source, items) if items else None

    tables = {}
    for name, listed_items in lists.items():
        table = _table_of_items(source, listed_items, column=name if fits([name]) else "story")
        tables[name] = replace(table, place=f"the list {name}")
    if str(key) in tables:
        return tables[str(key)]
    names = [name for name, table in tables.items() if fits(table.columns)] or list(tables)
    if len(names) > 1 or key is not None:
        raise StoryEndError(
            f"{source.name} has lists under several keys. Pass --sheet with one of: {', '.join(names)}."
        )
    return tables[names[0]]


def _holds_rows(name: str, items: Sequence[object]) -> bool:
    """Tells a list of stories from one story's list of sentences, and from a list of tags."""
    if not items:
        return False
    first = items[0]
    if isinstance(first, str):
        return column_key(name) == "stories" or len(split_sentences(first[:2000])) > 1
    return isinstance(first, dict | list)


def _items_of_columns(wrapper: Mapping[str, object]) -> list[object]:
    """The rows of an object that holds one column under each key, as pandas and Hugging Face write."""
    columns: dict[str, Mapping[object, object]] = {}
    has_ids = any(column_key(name) in IDS for name in wrapper)
    for name, column in wrapper.items():
        if isinstance(column, list) and has_ids:
            columns[name] = dict(enumerate(column))
        elif isinstance(column, dict) and all(index.isdecimal() for index in column):
            columns[name] = column
        else:
            return []
    indexes = next(iter(columns.values()), {}).keys()
    if any(column.keys() != indexes for column in columns.values()):
        return []
    items: list[object] = []
    for index in indexes:
        items.append({name: column[index] for name, column in columns.items()})
    return items


def _items_by_id(wrapper: Mapping[str, object]) -> list[object]:
    """The rows of an object that holds each row, or each story, under its id."""
    items: list[object] = []
    for id, item in wrapper.items():
        if isinstance(item, dict) and any(map(is_prose, item.values())):
            items.append({"id": id} | item)
        elif re.search(r"\d", id) and is_prose(item):
            items.append({"id": id, "story": item})
        else:
            return []
    return items
