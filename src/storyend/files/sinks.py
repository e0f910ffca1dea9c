"""Where results go: standard output, or a file that appears whole or not at all."""

from __future__ import annotations

import csv
import datetime
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from storyend.errors import StoryEndError, require_one_of
from storyend.storage.atomic import replacing
from storyend.storage.opening import COMPRESSED, STDIN, FileName, suffix_of

TABLE_FORMATS = ("csv", "tsv", "xlsx")
_EXTENSIONS = {".md": "markdown", ".tex": "latex", ".ndjson": "jsonl"}
_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


class Sink:
    def __init__(self, path: Path | None, format: str, compression: str = "disable") -> None:
        self.path = path
        self.format = format
        self._compression = compression

    @contextmanager
    def text(self, encoding: str = "utf-8") -> Iterator[TextIO]:
        if self.path is None:
            yield sys.stdout
            return
        import smart_open

        with smart_open.open(
            self.path.absolute(), "w", encoding=encoding, errors="replace", newline="", compression=self._compression
        ) as stream:
            yield stream

    def write_lines(self, lines: Iterable[str]) -> None:
        with self.text() as stream:
            for line in lines:
                stream.write(line + "\n")

    def write_object(self, item: dict[str, Any]) -> None:
        self.write_lines([json.dumps(item, ensure_ascii=False, indent=2).translate(_SAFE_JSON)])

    def write_objects(self, objects: Iterable[dict[str, Any]]) -> None:
        lines = (json.dumps(item, ensure_ascii=False, default=str).translate(_SAFE_JSON) for item in objects)
        self.write_lines(lines if self.format == "jsonl" else ["[" + ",\n".join(lines) + "]"])

    def write_table(self, columns: Sequence[str], rows: Iterable[Sequence[Any]], *, marked: bool = True) -> None:
        """A CSV file is `marked` as UTF-8 for Excel, unless it is meant for other programs."""
        if self.format == "xlsx":
            self._write_workbook(columns, rows)
            return
        with self.text("utf-8-sig" if marked else "utf-8") as stream:
            line_end = "\n" if self.path is None else "\r\n"
            writer = csv.writer(stream, delimiter="\t" if self.format == "tsv" else ",", lineterminator=line_end)
            writer.writerow(map(_inert, columns))
            writer.writerows(map(_inert, row) for row in rows)

    def _write_workbook(self, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        from xlsxwriter import Workbook

        options = {"constant_memory": True, "nan_inf_to_errors": True, "default_date_format": "yyyy-mm-dd"}
        with Workbook(str(self.path), options) as book:
            sheet = book.add_worksheet()
            sheet.set_column(0, len(columns) - 1, 32)
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(columns):
                sheet.write_string(0, column, name, book.add_format({"bold": True}))
            for number, row in enumerate(rows, start=1):
                for column, value in enumerate(map(_flat, row)):
                    write = sheet.write_string if isinstance(value, str) else sheet.write
                    if value != "" and write(number, column, value):
                        raise StoryEndError(
                            f"row {number + 1} does not fit a workbook, which holds a million rows, and 32,767 "
                            "characters a cell. Pass --format csv or jsonl."
                        )


# JSON leaves these as they are, but they end a line for some readers, or steer a terminal.
_SAFE_JSON = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


def _flat(value: Any) -> Any:
    if isinstance(value, list | tuple) and all(isinstance(part, str) for part in value):
        return " ".join(value)
    if isinstance(value, int) and abs(value) >= 10**15:  # Excel would round it
        return str(value)
    if isinstance(value, str | int | float | datetime.date | datetime.time | datetime.timedelta):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _inert(value: Any) -> Any:
    """A spreadsheet shows a cell that starts with an apostrophe as text, rather than running it."""
    flat = _flat(value)
    if not isinstance(flat, str):
        return flat
    flat = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", flat)
    return f"'{flat}" if _FORMULA.match(flat) and not _NUMBER.fullmatch(flat) else flat


@contextmanager
def open_sink(
    output: FileName | None, format: str | None, formats: Sequence[str], inputs: Iterable[FileName] = ()
) -> Iterator[Sink]:
    """The format defaults to the output's extension, else to the first of `formats`."""
    if format is None:
        extension = "" if output is None else suffix_of(output)
        named = _EXTENSIONS.get(extension, extension[1:])
        format = named if named in (*formats, *TABLE_FORMATS) else formats[0]
    require_one_of("--format", format, formats)
    if output is None or output == STDIN:
        if format == "xlsx":
            raise StoryEndError("a workbook cannot go to standard output. Pass --output FILE.xlsx.")
        yield Sink(None, format)
        return
    suffix = Path(output).suffix.lower()
    if format == "xlsx" and suffix in COMPRESSED:
        raise StoryEndError(f"a workbook is compressed already. Drop {suffix} from the output's name.")
    with replacing(output, inputs=inputs) as draft:
        yield Sink(draft, format, suffix if suffix in COMPRESSED else "disable")
