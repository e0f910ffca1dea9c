"""A class's names and endings, from a file or a paste, where nobody has said which column is which."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from storyend import limits
from storyend.errors import StoryEndError
from storyend.files.delimited import raw_rows
from storyend.files.documents import open_document
from storyend.files.headers import (
    ENDING_HEADER,
    NAME_HEADER,
    filled_width,
    find_header,
    guess_header,
    has_usual_name,
    table_below,
    top_rows,
)
from storyend.files.office import is_office_file
from storyend.files.rows import RawRow, Row, Table, cell_text, column_key, is_prose
from storyend.files.tables import find_table, listed
from storyend.storage.opening import Source
from storyend.text.stories import checked_ending

_KEYED_SUFFIXES = (".json", ".jsonl")


class Pupil(NamedTuple):
    """`number` is the row as the user's editor shows it. With an `error`, the ending cannot be judged."""

    number: int
    name: str
    ending: str
    error: str | None


@dataclass(frozen=True)
class ClassList:
    """Without a header, the table's columns are `column 1`, `column 2` and so on."""

    table: Table
    has_header: bool
    ending_column: str
    name_columns: Sequence[str]

    def pupils(self) -> Iterator[Pupil]:
        header = [name.strip() for name in self.table.columns]
        for row in self.table.rows():
            cells = [cell_text(row.cells.get(column)) for column in self.table.columns]
            if cells != header:  # as where two lists were pasted, one under the other
                yield self._pupil(row, cells)

    def _pupil(self, row: Row, cells: Sequence[str]) -> Pupil:
        name = " ".join(cell_text(row.cells.get(column)) for column in self.name_columns).strip()
        ending = cell_text(row.cells.get(self.ending_column))
        if not ending and is_prose(cells[0]) and not _holds_names(cells[:1]) and not any(cells[1:]):
            name, ending = "", cells[0]  # a line that was typed under the others, with no name
        error = row.fault
        try:
            checked_ending(ending, "the ending", limits.ENDING_TOKENS)
        except StoryEndError as refusal:
            error = error or str(refusal)
        return Pupil(row.number, name, ending, error)


def read_class_list(
    source: Source,
    *,
    sheet: str | None = None,
    header: bool | None = None,
    ending_column: str | None = None,
    name_column: str | None = None,
) -> ClassList:
    """Finds the table and its columns. Each option that is `None` is found out.

    Args:
        source: The file, or a paste that was saved as one.
        sheet: A workbook's sheet.
        header: Whether the table has a header.
        ending_column: The column of endings.
        name_column: The column of names; an empty string for none.
    """
    table, has_header = _open(source, sheet, header)
    rows = list(table.rows())
    if not rows or not table.columns:
        raise StoryEndError(f"{source.name} has no endings. Give one on each line.")
    for column in filter(None, (ending_column, name_column)):
        if column not in table.columns:
            raise StoryEndError(f"{source.name} has no column {column[:60]}. Choose one of: {listed(table)}.")

    cells = {column: [cell_text(row.cells.get(column)) for row in rows] for column in table.columns}
    ending_column = ending_column or _likeliest_endings(cells)
    if name_column is None:
        name_columns = _likeliest_names(cells, ending_column)
    else:
        name_columns = [name_column] if name_column else []
    return ClassList(table, has_header, ending_column, name_columns)


def _open(source: Source, sheet: str | None, header: bool | None) -> tuple[Table, bool]:
    """The table, and whether it has a header."""
    is_text = not is_office_file(source) and source.suffix != ".csv"
    has_tabs = is_text and "\t" in source.head(1 << 16)
    if source.suffix in _KEYED_SUFFIXES or (header is not False and not has_tabs):
        table = find_table(source, has_usual_name, sheet)
        if table and (header or has_usual_name(table.columns) or source.suffix in _KEYED_SUFFIXES):
            return table, True

    document = open_document(source, sheet)
    if is_text:
        rows = [RawRow(number, cells) for number, cells in enumerate(_pasted_rows(source), start=1)]
    else:
        lines = enumerate(document.raw_lines(), start=1)
        rows = [RawRow(number, line.rstrip("\n").split("\t")) for number, line in lines]
    top = top_rows(rows)
    header_row = None if header is False else find_header(top, has_usual_name)
    if header and header_row is None:
        header_row = guess_header(top)
    if header_row is not None:
        return table_below(header_row, top, partial(iter, rows)), True

    width = max((len(row.values) for row in rows if filled_width(row)), default=0)
    numbers = RawRow(0, [f"column {number}" for number in range(1, width + 1)])
    table = table_below(numbers, [numbers], partial(iter, rows))
    return replace(table, place=document.place, skipped=document.skipped), False


def _pasted_rows(source: Source) -> Iterator[Sequence[object]]:
    """A spreadsheet quotes a copied cell only if it holds a line break or doubled marks. Other marks are speech."""
    for row in raw_rows(source, "\t"):
        text = row.text.rstrip("\n")
        has_quoted_cell = "\n" in text or '""' in text
        joins_rows = any("\t" in str(value) for value in row.values)  # as two pupils' stray marks would
        if text and (joins_rows or not has_quoted_cell):
            yield from (line.split("\t") for line in text.split("\n"))
        else:
            yield row.values


def _likeliest_endings(cells: dict[str, list[str]]) -> str:
    """The column that is named so, or else the first one of prose: a teacher's remarks come after the endings."""
    named = [column for column in cells if ENDING_HEADER.fullmatch(column_key(column))]
    if named:
        return max(named, key=lambda column: "ending" in column_key(column))
    # Different texts are counted, since a column may repeat the story in every row.
    counts = {column: len(set(filter(is_prose, texts))) for column, texts in cells.items()}
    most = max(counts.values())
    if not most:
        after_names = list(cells)[1:] or list(cells)
        return max(after_names, key=lambda column: sum(len(text.split()) for text in cells[column]))
    candidates = [column for column, count in counts.items() if 2 * count > most]
    return next((column for column in candidates if not _holds_names(cells[column])), candidates[0])


def _likeliest_names(cells: dict[str, list[str]], ending_column: str) -> list[str]:
    columns = list(cells)
    others = [column for column in columns if column != ending_column]
    named = [column for column in others if NAME_HEADER.fullmatch(column_key(column))]
    if named:
        return named
    before = columns[: columns.index(ending_column)]
    with_names = [column for column in before if _holds_names(cells[column])]
    return with_names or before[:1] or [column for column in others if _holds_names(cells[column])][:1]


def _holds_names(texts: Sequence[str]) -> bool:
    """Whether at least half of the filled cells begin with a letter and are no sentence. `Ann B.` is a name."""
    filled = [text for text in texts if text]
    names = [text for text in filled if text[0].isalpha() and not is_prose(re.sub(r"\b\w\.$", "", text))]
    return bool(names) and 2 * len(names) >= len(filled)
