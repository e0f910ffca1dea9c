"""CSV and TSV."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import count

from storyend import limits
from storyend.files.rows import Fits, RawRow, Table, below_header
from storyend.storage.opening import Source

DELIMITERS = ",;\t|"
_GUARD = re.compile(r"^'(?=\s*[=+\-@])")  # the apostrophe that keeps a cell from being a formula


def delimited_table(source: Source, fits: Fits) -> Table | None:
    """Tries each delimiter, and takes the one that gives the header the most columns."""
    found = {mark: below_header(partial(raw_rows, source, mark), fits) for mark in DELIMITERS}
    widths = {mark: len(table.columns) for mark, table in found.items() if table}
    if not widths:
        return None
    mark = max(widths, key=widths.__getitem__)
    if widths[mark] == 1 or mark == "\t":
        # Such files often have no quoting at all, and their quotation marks are then the story's.
        mark = "\t" if widths[mark] == 1 else mark
        return below_header(partial(raw_rows, source, mark, quoted=_is_quoted(source, mark)), fits)
    return found[mark]


def _is_quoted(source: Source, mark: str) -> bool:
    try:
        return all(row is not None for row in csv.reader(source.lines(), delimiter=mark, strict=True))
    except csv.Error:
        return False


def raw_rows(source: Source, mark: str, *, quoted: bool = True) -> Iterator[RawRow]:
    quotes = 0

    def counted() -> Iterator[str]:
        nonlocal quotes
        for line in source.lines():
            quotes += line.count('"')
            yield line

    reader = csv.reader(counted(), delimiter=mark, skipinitialspace=True, quotechar='"' if quoted else None)
    for number in count(1):
        quotes = 0
        try:
            values = next(reader, None)
        except csv.Error:
            fault = f"a cell is past the limit of {limits.STORY_CHARACTERS:,} characters. Shorten it."
            yield RawRow(number, (), fault)
            continue
        if values is None:
            return
        # An open quote swallows the rows after it without any error from the csv module.
        if quotes % 2 and any("\n" in value for value in values):
            yield RawRow(number, values, "a quotation mark is never closed. Close it, or double it.")
        else:
            yield RawRow(number, [_GUARD.sub("", value) for value in values])
