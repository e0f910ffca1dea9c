"""Finds the table in a file, whatever its format."""

from __future__ import annotations

from itertools import islice

from storyend.errors import StoryEndError
from storyend.files.delimited import DELIMITERS, delimited_table, raw_rows
from storyend.files.json_rows import is_json, json_table
from storyend.files.rows import Fits, Table
from storyend.files.workbook import is_workbook, workbook_table
from storyend.storage.opening import Source


def find_table(source: Source, fits: Fits, sheet: str | int | None = None) -> Table | None:
    """`None` for plain text. A table whose columns do not fit is returned too, to be named in an error."""
    if is_workbook(source):
        return workbook_table(source, sheet, fits)
    if not source.head(1 << 16).strip():
        raise StoryEndError(f"{source.name} is empty. Name a file with something in it.")
    if is_json(source):
        return json_table(source)
    return delimited_table(source, fits) or _unknown_table(source)


def _unknown_table(source: Source) -> Table | None:
    """Tells a table of unknown columns from prose: its header is a row of short names."""
    headers = []
    for mark in DELIMITERS:
        rows = [row.values for row in islice(raw_rows(source, mark), 8) if any(row.values)]
        headers.append(max(rows[:3], key=len, default=[]))
        even = len(rows) > 1 and len(rows[0]) > 1 and all(len(row) == len(rows[0]) for row in rows)
        if even and all(len(name.split()) <= 3 and not name.rstrip().endswith((".", "!", "?")) for name in rows[0]):
            return Table(rows[0], lambda: iter(()))
    if source.suffix in (".csv", ".tsv"):
        return Table(max(headers, key=len), lambda: iter(()))
    return None


def listed(table: Table) -> str:
    """The columns, short enough for an error."""
    names = [name if len(name) <= 30 else name[:27] + "..." for name in table.columns if name.strip()]
    return ", ".join(names[:20] + ["..."] * (len(names) > 20)) or "none"
