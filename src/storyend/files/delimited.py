"""Reads CSV and TSV."""

from __future__ import annotations

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise

from storyend import limits
from storyend.files.cells import QUOTED_CELL, unquoted
from storyend.files.headers import cell_texts, filled_width, find_header, guess_header, table_below, top_rows
from storyend.files.rows import DelimitedOrigin, Fits, RawRow, Table, ends_sentence, is_prose
from storyend.storage.opening import Source

DELIMITERS = ",;\t|"
_TABLE_SUFFIXES = (".csv", ".tsv")
_GUARD = re.compile(r"^'(?=\s*[=+\-@])")  # the apostrophe that keeps a cell from being a formula
_MARKDOWN_RULE = re.compile(r"(?=.*\|)(?=.*-)[-:| ]+\n?")  # the line under a pipe table's header
_OPEN_QUOTE = "a quotation mark is never closed. Close it, or double it."
_LONG_CELL = f"a cell is past the limit of {limits.STORY_CHARACTERS:,} characters. Shorten it."
_OPEN_QUOTE_OR_LONG_CELL = "a quotation mark is never closed, or its cell is far too long. Close it sooner."


def delimited_table(source: Source, fits: Fits) -> Table | None:
    """Tries each delimiter, and takes the one that gives the header the most columns."""
    widths = {}
    for delimiter in DELIMITERS:
        top = top_rows(raw_rows(source, delimiter))
        header = find_header(top, fits)
        if header and _is_header(header, top, source):
            widths[delimiter] = len(header.values)
    if not widths:
        return None
    delimiter = max(widths, key=widths.__getitem__)
    if widths[delimiter] == 1:
        delimiter = "\t"
    # Such files often have no quoting at all, and their quotation marks are then the story's.
    quoted = delimiter != "\t" or _has_sound_quoting(source, delimiter)
    top = top_rows(raw_rows(source, delimiter, quoted=quoted))
    header = find_header(top, fits)
    if header is None:
        return None
    return _table(DelimitedOrigin(source, delimiter, quoted, header.number), header, top)


def unknown_table(source: Source) -> Table | None:
    """A table whose columns are not the wanted ones, to be named in an error. `None` for prose."""
    tables = []
    for delimiter in DELIMITERS:
        top = top_rows(raw_rows(source, delimiter))
        header = guess_header(top)
        if header is None:
            continue
        is_even = _is_even(header, top)
        has_short_names = not any(len(name.split()) > 3 or ends_sentence(name) for name in cell_texts(header))
        looks_like_table = is_even and has_short_names and not _is_under_prose(header, top)
        if looks_like_table or source.suffix in _TABLE_SUFFIXES:
            table = _table(DelimitedOrigin(source, delimiter, True, header.number), header, top)
            tables.append(((looks_like_table, is_even, has_short_names, filled_width(header)), table))
    if not tables:
        return None
    _, likeliest = max(tables, key=lambda ranked: ranked[0])
    return likeliest


def markdown_table(source: Source) -> Table | None:
    """The first pipe table, whatever its columns are called and whatever stands above it."""
    top = top_rows(raw_rows(source, "|"))
    for header, below in pairwise(top):
        if _MARKDOWN_RULE.fullmatch(below.text):
            return _table(DelimitedOrigin(source, "|", True, header.number), header, top)
    return None


def lines_without_header(source: Source) -> Iterator[str]:
    """A CSV file that has no header as plain lines, with tabs between their cells."""
    for delimiter in DELIMITERS:
        top = top_rows(raw_rows(source, delimiter))
        widths = {len(row.values) for row in top}
        # In prose, a space follows each comma.
        is_prose_mark = any(f"{delimiter} " in re.sub(QUOTED_CELL, "", row.text) for row in top)
        if len(widths) == 1 and widths != {1} and not is_prose_mark:
            for row in raw_rows(source, delimiter):
                yield "\t".join(cell_texts(row)) + "\n"
            return
    for line in source.lines():
        cell = line.rstrip("\n")
        yield unquoted(cell) + "\n"


def _is_header(header: RawRow, top: Sequence[RawRow], source: Source) -> bool:
    """Tells a header from a line of prose, which may well be `story.` or hold `, story,`."""
    names = cell_texts(header)
    is_even = _is_even(header, top)
    if source.suffix not in _TABLE_SUFFIXES:
        if _is_under_prose(header, top):
            is_spaced_like_prose = re.search(r"[,;] ", header.text)
            return is_even and not is_spaced_like_prose and not any(map(ends_sentence, names))
        if len(names) == 1:
            return bool(re.fullmatch(r"[\w -]+", names[0]))
    return is_even or not (is_prose(names[-1]) and names[-1].endswith((".", "!")))


def _is_under_prose(header: RawRow, top: Sequence[RawRow]) -> bool:
    return any(is_prose(row.text) for row in top if row.number < header.number)


def _is_even(header: RawRow, top: Sequence[RawRow]) -> bool:
    """Whether the header has several columns, and most of the rows under it have as many."""
    width = filled_width(header)
    rows_below = [row for row in top if row.number > header.number]
    even_rows = [row for row in rows_below if width <= len(row.values) <= len(header.values)]
    return width > 1 and len(even_rows) > len(rows_below) / 2


def _has_sound_quoting(source: Source, delimiter: str) -> bool:
    try:
        for _ in csv.reader(source.lines(), delimiter=delimiter, strict=True):
            pass
    except csv.Error:
        return False
    return True


def _table(origin: DelimitedOrigin, header: RawRow, top: Sequence[RawRow]) -> Table:
    width = len(header.values)

    def rows() -> Iterator[RawRow]:
        for row in raw_rows(origin.source, origin.delimiter, quoted=origin.quoted):
            if row.number == header.number + 1 and _MARKDOWN_RULE.fullmatch(row.text):
                continue
            if filled_width(row) > width:
                fault = (
                    f"it has {len(row.values)} cells under {width} columns. "
                    f"Put quotes round a cell that holds {origin.delimiter!r}."
                )
                yield RawRow(row.number, typed_cells(row, origin, width), row.fault or fault)
            else:
                yield row

    return replace(table_below(header, top, rows), origin=origin)


def typed_cells(row: RawRow, origin: DelimitedOrigin, width: int | None = None) -> list[str]:
    """A row's cells with their leading spaces. Any text past `width` cells is joined to the last of them."""
    cells = [str(value) for value in row.values]
    if not row.fault:
        quote = '"' if origin.quoted else None
        spaced = next(csv.reader(io.StringIO(row.text), delimiter=origin.delimiter, quotechar=quote), [])
        if [cell.lstrip(" ") for cell in spaced] == cells:
            cells = spaced
    if width is None:
        return cells
    if filled_width(row) > width:
        return [*cells[: width - 1], origin.delimiter.join(cells[width - 1 :])]
    return cells[:width] + [""] * (width - len(cells))


class _Lines:
    """A file's lines. Those that the csv module took for one row can be given back."""

    def __init__(self, source: Source) -> None:
        self._unread = source.lines()
        self._given_back: deque[str] = deque()
        self.taken: list[str] = []

    def __iter__(self) -> _Lines:
        return self

    def __next__(self) -> str:
        line = self._given_back.popleft() if self._given_back else next(self._unread)
        self.taken.append(line)
        return line

    def give_back_all_but_first(self) -> None:
        self._given_back.extendleft(reversed(self.taken[1:]))


def raw_rows(source: Source, delimiter: str, *, quoted: bool = True) -> Iterator[RawRow]:
    """Every row of the file, empty ones too. A quotation mark that is never closed spoils only its own row."""
    lines = _Lines(source)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quotechar='"' if quoted else None)
    escaped = re.escape(delimiter)
    sound_cell = rf'(?: *{QUOTED_CELL} *| *+(?!")[^{escaped}\n]*)'
    sound_row = re.compile(rf"{sound_cell}(?:{escaped}{sound_cell})*+\n?")
    for number in count(1):
        lines.taken = []
        try:
            values = next(reader, None)
        except csv.Error:
            lines.give_back_all_but_first()
            fault = _OPEN_QUOTE_OR_LONG_CELL if len(lines.taken) > 1 else _LONG_CELL
            yield RawRow(number, lines.taken[0].rstrip("\n").split(delimiter), fault)
            continue
        if values is None:
            return
        text = "".join(lines.taken)
        if quoted and '"' in text and not sound_row.fullmatch(text):
            # The csv module would drop these quotation marks, or let one swallow the rows after it.
            lines.give_back_all_but_first()
            yield _misquoted_row(number, lines.taken[0].rstrip("\n"), delimiter)
        else:
            yield RawRow(number, [_GUARD.sub("", value) for value in values], text=text)


def _misquoted_row(number: int, line: str, delimiter: str) -> RawRow:
    """Reads a line in which some quotation marks are the story's own, as in `2,"Run!" said Tom.`"""
    escaped = re.escape(delimiter)
    cell_pattern = rf"{escaped} *((?:{QUOTED_CELL})?[^{escaped}]*)"
    values = []
    fault = None
    for cell in re.findall(cell_pattern, delimiter + line):
        text = cell.rstrip(" ")
        if text.startswith('"') and text.count('"') % 2:
            fault = _OPEN_QUOTE
        values.append(unquoted(text))
    return RawRow(number, values, fault)
