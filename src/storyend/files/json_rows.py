"""JSON and JSON Lines."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from storyend import limits
from storyend.errors import StoryEndError
from storyend.files.rows import Row, Table
from storyend.storage.opening import Source

_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[\]{"])')
_MOST_COLUMNS = 1000


def is_json(source: Source) -> bool:
    return source.suffix in (".json", ".jsonl", ".ndjson") or bool(_START.match(source.head(4096)))


def json_table(source: Source) -> Table:
    """The columns are the keys of all the rows, since a row may leave some out."""
    rows: Callable[[], Iterator[Row]]
    if _is_one_document(source):
        rows, unit = partial(iter, _items(source)), "item"
    else:
        rows, unit = partial(_lines, source), "line"
    columns: dict[str, Any] = {}
    fault = None
    for row in rows():
        if len(columns) < _MOST_COLUMNS:
            columns |= dict.fromkeys(row.cells)
        fault = fault or (row.fault and f"{source.name}, {unit} {row.number}: {row.fault}")
    if fault and not columns:
        raise StoryEndError(fault)
    return Table(list(columns), rows, unit)


def _is_one_document(source: Source) -> bool:
    first, _, rest = source.head(1 << 20).lstrip().partition("\n")
    if first.startswith("[") and not (first.rstrip().endswith("]") and rest.strip()):
        return True
    return first.rstrip().endswith(("{", "[", ",")) and not rest.startswith("{")


def _items(source: Source) -> list[Row]:
    text = source.head(limits.UNPACKED_BYTES + 1)
    if len(text) > limits.UNPACKED_BYTES:
        raise StoryEndError(
            f"{source.name} is past the limit of {limits.UNPACKED_BYTES // 10**6} MB for a JSON array. "
            "Save it as JSON Lines, which has no limit."
        )
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise StoryEndError(f"{source.name} is not valid JSON ({error}). Mend it there.") from error
    items = document if isinstance(document, list) else [document]
    return [_row(number, item) for number, item in enumerate(items, start=1)]


def _lines(source: Source) -> Iterator[Row]:
    for number, line in enumerate(source.lines(), start=1):
        if line.strip():
            try:
                yield _row(number, json.loads(line))
            except (ValueError, RecursionError):
                yield Row(number, {}, "it is not valid JSON. Give one whole object a line.")


def _row(number: int, item: Any) -> Row:
    return Row(number, item if isinstance(item, dict) else {"story": item})
