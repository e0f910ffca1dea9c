"""Saves a table as a new workbook."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Sequence

from storyend.errors import StoryEndError
from storyend.files.cells import flat, require_fits_workbook, without_controls

_COLUMN_WIDTH = 32
_TIME_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def save_table(columns: Sequence[str], rows: Iterable[Sequence[object]], file: str) -> None:
    from xlsxwriter import Workbook

    with Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        # A fixed date gives the same table the same bytes.
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})
        bold = book.add_format({"bold": True})
        time_formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in _TIME_FORMATS.items()}
        sheet = book.add_worksheet()
        sheet.set_column(0, len(columns) - 1, _COLUMN_WIDTH)
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(columns):
            sheet.write_string(0, column, without_controls(name), bold)
        for index, row in enumerate(rows, start=1):
            require_fits_workbook(f"row {index + 1}", row)
            for column, cell in enumerate(map(flat, row)):
                value = without_controls(cell) if isinstance(cell, str) else cell
                if value == "":
                    continue
                write = sheet.write_string if isinstance(value, str) else sheet.write
                failed = write(index, column, value, time_formats.get(type(value)))
                if failed:
                    raise StoryEndError(
                        f"row {index + 1} does not fit a workbook. Name an output that ends in .csv or .jsonl."
                    )
