"""Excel workbooks."""

from __future__ import annotations

import io
import zipfile
from functools import partial
from typing import Any

from storyend import limits
from storyend.errors import StoryEndError
from storyend.files.rows import Fits, RawRow, Table, below_header
from storyend.storage.opening import Source


def is_workbook(source: Source) -> bool:
    with source.binary() as stream:
        return stream.read(4) == b"PK\x03\x04"


def workbook_table(source: Source, sheet: str | int | None, fits: Fits) -> Table:
    """The one sheet that fits. Failing that, the first sheet with any header, for the error's sake."""
    sheets = _read(source)
    names = list(sheets)
    if sheet is not None:
        numbered = {str(number): name for number, name in enumerate(names, start=1)}
        chosen = str(sheet) if str(sheet) in sheets else numbered.get(str(sheet))
        if chosen is None:
            raise StoryEndError(f"{source.name} has no sheet {sheet}. Pass --sheet with one of: {', '.join(names)}.")
        names = [chosen]
    tables = {name: table for name in names if (table := below_header(partial(iter, sheets[name]), fits))}
    if len(tables) > 1:
        raise StoryEndError(f"{source.name} has several sheets that could be meant: {', '.join(tables)}. Pass --sheet.")
    if tables:
        return next(iter(tables.values()))
    rows = next((sheets[name] for name in names if sheets[name]), [])
    widest = max(rows[:5], key=lambda row: sum(value != "" for value in row.values), default=RawRow(0, ()))
    return Table([str(value) for value in widest.values if value != ""], lambda: iter(()))


def _read(source: Source) -> dict[str, list[RawRow]]:
    from python_calamine import CalamineError, CalamineWorkbook

    with source.binary() as stream:
        packed = io.BytesIO(stream.read(limits.UNPACKED_BYTES + 1))
    try:
        size = len(packed.getbuffer())
        if size > limits.UNPACKED_BYTES or _unpacked_size(packed) > limits.UNPACKED_BYTES:
            raise StoryEndError(
                f"{source.name} is past the limit of {limits.UNPACKED_BYTES // 10**6} MB unpacked. "
                "Save it as CSV, which has no limit."
            )
        packed.seek(0)
        book = CalamineWorkbook.from_filelike(packed)
        return {
            name: [
                RawRow(number, [_plain(value) for value in values])
                for number, values in enumerate(sheet.iter_rows(), start=1)
            ]
            for name in book.sheet_names
            if (sheet := book.get_sheet_by_name(name)).height
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise StoryEndError(
            f"{source.name} is a damaged workbook, or another kind of zip file. Save it again, as xlsx or CSV."
        ) from error


def _unpacked_size(packed: io.BytesIO) -> int:
    return sum(part.file_size for part in zipfile.ZipFile(packed).infolist())


def _plain(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value
