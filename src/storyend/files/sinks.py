"""Where results go: standard output, or a file that appears whole or not at all."""

from __future__ import annotations

import csv
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from storyend.errors import StoryEndError, require_one_of
from storyend.files.cells import csv_cell
from storyend.files.new_workbook import save_table
from storyend.storage.atomic import replacing
from storyend.storage.opening import COMPRESSED, STDIN, FileName, suffix_of

TABLE_FORMATS = ("csv", "tsv", "xlsx")
_EXTENSIONS = {".md": "markdown", ".tex": "latex", ".ndjson": "jsonl"}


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
        if self.format == "jsonl":
            self.write_lines(lines)
        else:
            self.write_lines(["[" + ",\n".join(lines) + "]"])

    def write_table(self, columns: Sequence[str], rows: Iterable[Sequence[Any]], *, marked: bool = True) -> None:
        """A CSV file is `marked` as UTF-8 for Excel, unless it is meant for other programs."""
        if self.format == "xlsx":
            save_table(columns, rows, str(self.path))
        else:
            self.write_delimited(chain([columns], rows), "\t" if self.format == "tsv" else ",", marked=marked)

    def write_delimited(self, rows: Iterable[Sequence[Any]], delimiter: str, *, marked: bool = True) -> None:
        with self.text("utf-8-sig" if marked else "utf-8") as stream:
            line_end = "\n" if self.path is None else "\r\n"
            writer = csv.writer(stream, delimiter=delimiter, lineterminator=line_end)
            for row in rows:
                writer.writerow(map(csv_cell, row))


# JSON leaves these as they are, but they end a line for some readers, or steer a terminal.
_SAFE_JSON = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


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
