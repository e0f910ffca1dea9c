"""Finds the header among a file's first rows, where titles and notes may stand above it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from storyend.files.rows import Fits, RawRow, Row, Table, cell_text, column_key, is_blank, is_prose
from storyend.wording import count_of

HEADER_ROWS = 30  # how far below the top a header may stand
SAMPLE_ROWS = 2 * HEADER_ROWS

# As `column_key` spells them. A whole cell must match, so that no pupil's row passes for a header.
_OWNER = r"(?:my|your|the|story|pupils?|students?|childs?)?"
ENDING_HEADER = re.compile(rf"{_OWNER}(?:ending|answer|response|text)s?\d*")
NAME_HEADER = re.compile(rf"{_OWNER}(?:first|last|full|sur|given|family)?names?|pupils?|students?|author")


def top_rows(rows: Iterable[RawRow]) -> list[RawRow]:
    """The first rows that are not empty."""
    filled_rows = (row for row in rows if filled_width(row))
    return list(islice(filled_rows, SAMPLE_ROWS))


def filled_width(row: RawRow) -> int:
    """The number of cells up to the last one that is filled."""
    width = len(row.values)
    while width and is_blank(row.values[width - 1]):
        width -= 1
    return width


def cell_texts(row: RawRow) -> list[str]:
    return [cell_text(value) for value in row.values]


def has_usual_name(names: Sequence[str]) -> bool:
    """Whether a row has a cell such as `Name` or `Answer`, which only a header has."""
    keys = [column_key(name) for name in names if not is_prose(name)]
    return any(ENDING_HEADER.fullmatch(key) or NAME_HEADER.fullmatch(key) for key in keys)


def find_header(top: Sequence[RawRow], fits: Fits) -> RawRow | None:
    """Of the rows that fit, the one with the most prose under its wanted columns.

    So a label such as `Story: The Fair` loses to the header below it. If no row has any prose under it, the first wins.
    """
    header = None
    most_prose = 0
    for index, row in enumerate(top[:HEADER_ROWS]):
        names = cell_texts(row)
        if not fits(names) or (header and names == cell_texts(header)):
            continue
        wanted_columns = [column for column, name in enumerate(names) if name and fits([name])]
        prose = _count_prose(top[index + 1 :], wanted_columns, filled_width(row))
        if prose and prose >= most_prose:
            header, most_prose = row, prose
        elif header is None and not _is_label(names):
            header = row
    return header


def guess_header(top: Sequence[RawRow]) -> RawRow | None:
    """The likeliest header of a table whose columns are unknown, so that an error can list them."""
    header = find_header(top, lambda names: not any(map(is_prose, names)))
    if header and filled_width(header) > 1:
        return _first_of_its_table(header, top)
    return max(top[:5], key=filled_width, default=None)


def _first_of_its_table(row: RawRow, top: Sequence[RawRow]) -> RawRow:
    """A row of short cells looks like a header, but is none if a row that is as full stands above it with no gap."""
    first = below = row
    for above in reversed(top[: top.index(row)]):
        if has_usual_name(cell_texts(first)) or above.number + 1 < below.number or _is_label(cell_texts(above)):
            break
        if _filled_count(above) >= _filled_count(row):
            first = above
        below = above
    return first


def _filled_count(row: RawRow) -> int:
    return sum(not is_blank(value) for value in row.values)


def _count_prose(rows: Sequence[RawRow], columns: Sequence[int], header_width: int) -> int:
    """Counts the rows that have prose in one of `columns`, and that the header is wide enough for."""
    count = 0
    for row in rows:
        cells = [row.values[column] for column in columns if column < len(row.values)]
        if filled_width(row) <= header_width and any(map(is_prose, cells)):
            count += 1
    return count


def _is_label(names: Sequence[str]) -> bool:
    """Whether a row is a label with its value, as in a form."""
    filled = [name for name in names if name]
    return len(filled) > 1 and filled[0].endswith(":") and not filled[1].endswith(":")


def table_below(header: RawRow, top: Sequence[RawRow], raw_rows: Callable[[], Iterable[RawRow]]) -> Table:
    """The table of the rows under `header`, which is one of `top`."""
    names = cell_texts(header)
    columns = _distinct(names)

    def rows() -> Iterator[Row]:
        for row in raw_rows():
            if row.number <= header.number or not (filled_width(row) or row.fault):
                continue
            cells = dict(zip_longest(columns, row.values[: len(columns)], fillvalue=""))
            if row.values == header.values:
                yield Row(row.number, cells, "it repeats the header. Delete it.")
            else:
                yield Row(row.number, cells, row.fault)

    rows_above = top.index(header)
    skipped = [f"{count_of(rows_above, 'row')} above the header"] if rows_above else []
    return Table(columns, rows, skipped=skipped)


def _distinct(names: Sequence[str]) -> list[str]:
    """A repeated or missing name is padded with spaces, so that its cells are kept all the same."""
    seen: Counter[str] = Counter()
    columns = []
    for name in names:
        columns.append(name + " " * seen[name])
        seen[name] += 1
    return columns
