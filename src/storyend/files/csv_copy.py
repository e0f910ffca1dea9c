"""Gives a CSV or TSV file back as it came, with columns added."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from storyend.files.delimited import raw_rows, typed_cells
from storyend.files.rows import DelimitedOrigin, Table, cell_text

_SAMPLE_ROWS = 1000
# Three digits after the mark may be thousands, and say nothing.
_DECIMAL_NUMBER = re.compile(r"[+-]?\d+(?:[.,' ]\d{3})*([.,])(?:\d{1,2}|\d{4,}) ?[%€]?")


def output_delimiter(table: Table, origin: DelimitedOrigin, format: str) -> str:
    """The input's delimiter, unless the user converts between CSV and TSV."""
    if format == "tsv":
        return "\t"
    has_tabs_by_choice = origin.source.suffix == ".csv" and len(table.columns) > 1
    if origin.delimiter == "\t" and not has_tabs_by_choice:
        return ","
    return origin.delimiter


def rows_with_columns(
    table: Table, origin: DelimitedOrigin, names: Sequence[str], added_rows: Iterable[Sequence[object]]
) -> Iterator[Sequence[object]]:
    """Every row of the file, titles and empty rows too. `added_rows` has one entry for each of the table's rows."""
    width = len(table.columns)
    decimal_mark = _decimal_mark(table, origin)
    additions = zip((row.number for row in table.rows()), added_rows, strict=True)
    next_number = 0
    added: Sequence[object] = ()
    for row in raw_rows(origin.source, origin.delimiter, quoted=origin.quoted):
        if origin.header_row < row.number and next_number < row.number:
            next_number, added = next(additions, (0, ()))
        if row.number == origin.header_row:
            yield [*typed_cells(row, origin), *names]
        elif row.number == next_number:
            yield [*typed_cells(row, origin, width), *(_with_mark(value, decimal_mark) for value in added)]
        else:
            yield typed_cells(row, origin)
    next(additions, None)  # lets the results' generator finish


def _decimal_mark(table: Table, origin: DelimitedOrigin) -> str:
    """The commoner mark in the file's numbers. Spreadsheets save with semicolons where it is a comma."""
    marks = []
    for row in islice(table.rows(), _SAMPLE_ROWS):
        for value in row.cells.values():
            if number := _DECIMAL_NUMBER.fullmatch(cell_text(value)):
                marks.append(number[1])
    if marks.count(",") == marks.count("."):
        return "," if origin.delimiter == ";" else "."
    return max(",.", key=marks.count)


def _with_mark(value: object, decimal_mark: str) -> object:
    return str(value).replace(".", decimal_mark) if isinstance(value, float) else value
