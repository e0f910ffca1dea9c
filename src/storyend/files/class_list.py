"""A class's names and endings, from a file or a paste, where nobody has said which column is which."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from storyend import limits
from storyend.errors import StoryEndError
from storyend.files.class_columns import holds_names, likeliest_endings, likeliest_names, texts_by_column
from storyend.files.delimited import markdown_table, raw_rows
from storyend.files.documents import open_document
from storyend.files.headers import (
    filled_width,
    find_header,
    guess_header,
    has_usual_name,
    table_below,
    top_rows,
)
from storyend.files.office import is_office_file
from storyend.files.rows import Fits, RawRow, Row, Table, cell_text, is_prose
from storyend.files.tables import find_table, shown_columns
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
        if not ending and is_prose(cells[0]) and not holds_names(cells[:1]) and not any(cells[1:]):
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
    texts = texts_by_column(table)
    if not any(texts.values()):
        raise StoryEndError(f"{source.name} has no endings. Give one on each line.")
    for column in filter(None, (ending_column, name_column)):
        if column not in table.columns:
            raise StoryEndError(f"{source.name} has no column {column[:60]}. Choose one of: {shown_columns(table)}.")

    ending_column = ending_column or likeliest_endings(texts)
    if name_column is None:
        name_columns = likeliest_names(texts, ending_column)
    else:
        name_columns = [name_column] if name_column else []
    return ClassList(table, has_header, ending_column, name_columns)


def find_class_table(source: Source, fits: Fits, sheet: str | int | None) -> Table | None:
    """As `find_table`, but a Markdown table is never plain text, as it may be in a file of stories."""
    return find_table(source, fits, sheet) or (None if is_office_file(source) else markdown_table(source))


def _open(source: Source, sheet: str | None, header: bool | None) -> tuple[Table, bool]:
    """The table, and whether it has a header."""
    is_text = not is_office_file(source) and source.suffix != ".csv"
    has_tabs = is_text and "\t" in source.head(1 << 16)
    if source.suffix in _KEYED_SUFFIXES or (header is not False and not has_tabs):
        table = find_class_table(source, has_usual_name, sheet)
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
