"""Finds the table in a file, whatever its format."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice

from storyend.errors import StoryEndError
from storyend.files.delimited import delimited_table, unknown_table
from storyend.files.headers import SAMPLE_ROWS, find_header, guess_header, table_below, top_rows
from storyend.files.json_rows import is_json, json_table
from storyend.files.rows import Fits, Table, is_prose, shortened
from storyend.files.word import is_word_document, read_word
from storyend.files.workbook import is_workbook, workbook_table
from storyend.storage.opening import Source

_LISTED_COLUMNS = 20


def find_table(source: Source, fits: Fits, sheet: str | int | None = None) -> Table | None:
    """`None` for plain text. A table whose columns do not fit is returned too, to be named in an error."""
    if is_word_document(source):
        return _word_table(source, fits)
    if is_workbook(source):
        return workbook_table(source, sheet, fits)
    if not source.head(1 << 16).strip():
        raise StoryEndError(f"{source.name} is empty. Name a file with something in it.")
    if is_json(source):
        return json_table(source, fits, sheet)
    return delimited_table(source, fits) or unknown_table(source)


def _word_table(source: Source, fits: Fits) -> Table | None:
    """The first table that fits. Failing that, the first table, if the document has no prose outside its tables."""
    document = read_word(source)
    has_prose = any(map(is_prose, document.paragraphs))
    tops = [top_rows(rows) for rows in document.tables]
    headers = [find_header(top, fits) for top in tops]
    if not has_prose and not any(headers):
        headers = [guess_header(top) for top in tops]
    for index, header in enumerate(headers):
        if header:
            table = table_below(header, tops[index], partial(iter, document.tables[index]))
            skipped = ["the rest of the document"] if has_prose or len(tops) > 1 else []
            return replace(table, place=f"table {index + 1}", skipped=[*table.skipped, *skipped])
    return None


def shown_columns(table: Table) -> str:
    """The columns, short enough for an error."""
    names = [shortened(name) for name in table.columns if name.strip()]
    if len(names) > _LISTED_COLUMNS:
        names = [*names[:_LISTED_COLUMNS], "..."]
    return ", ".join(names) or "none"


def prose_columns(table: Table) -> list[str]:
    """The named columns whose first rows hold prose, the one with the most first."""
    lengths: Counter[str] = Counter()
    for row in islice(table.rows(), SAMPLE_ROWS):
        for name, value in row.cells.items():
            if name.strip() and is_prose(value):
                lengths[name] += len(str(value))
    return [name for name, _ in lengths.most_common()]
