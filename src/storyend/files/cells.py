"""Values as the cells of a CSV file or a workbook. No text becomes a formula."""

from __future__ import annotations

import datetime
import json
import re
from collections.abc import Iterable

from storyend.errors import StoryEndError

WORKBOOK_ROWS = 1_048_576
WORKBOOK_COLUMNS = 16_384
_WORKBOOK_CELL_CHARACTERS = 32_767
_WORKBOOK_DIGITS = 15

QUOTED_CELL = r'"(?:[^"]|"")*+"'
_FORMULA = re.compile(r"\s*[=+\-@]")
_PLAIN_NUMBER = re.compile(r" *[+-]?(?:\d+(?:[.,]\d+)*|[.,]\d+)(?:[eE][+-]?\d+)? ?%? *")
_CONTROL_CHARACTERS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

CellValue = str | int | float | datetime.date | datetime.time | datetime.timedelta


def flat(value: object) -> CellValue:
    """A value that one cell can hold."""
    if isinstance(value, list | tuple) and all(isinstance(part, str) for part in value):
        return " ".join(value)
    if isinstance(value, int) and abs(value) >= 10**_WORKBOOK_DIGITS:  # Excel would round it
        return str(value)
    if isinstance(value, CellValue):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def without_controls(text: str) -> str:
    return _CONTROL_CHARACTERS.sub("", text)


def unquoted(cell: str) -> str:
    """A cell without the quotation marks that a spreadsheet put round it. Any other marks stay."""
    return cell[1:-1].replace('""', '"') if re.fullmatch(QUOTED_CELL, cell) else cell


def csv_cell(value: object) -> CellValue:
    """A spreadsheet shows a cell that starts with an apostrophe as text, rather than running it."""
    cell = flat(value)
    if not isinstance(cell, str):
        return cell
    text = without_controls(cell)
    if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def require_fits_workbook(place: str, values: Iterable[object]) -> None:
    for cell in map(flat, values):
        if isinstance(cell, str) and len(cell) > _WORKBOOK_CELL_CHARACTERS:
            raise StoryEndError(
                f"{place} has a cell of {len(cell):,} characters, and a workbook holds {_WORKBOOK_CELL_CHARACTERS:,} "
                "in one. Shorten it, or name an output that ends in .csv or .jsonl."
            )
