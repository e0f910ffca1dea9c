"""Where results go: standard output, or a file that appears whole or not at all."""

from __future__ import annotations

import csv
import errno
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from storyend.errors import StoryEndError, require_one_of
from storyend.files.cells import csv_cell
from storyend.files.new_workbook import save_table
from storyend.storage.atomic import is_device, open_descriptor, refuse_input, replacing
from storyend.storage.opening import COMPRESSED, STDIN, FileName, suffix_of

TABLE_FORMATS = ("csv", "tsv", "xlsx")
_EXTENSIONS = {".md": "markdown", ".tex": "latex", ".ndjson": "jsonl", ".htm": "html"}
# Programs open these by their extension, and would reject plain text or show it wrongly.
_OTHER_KINDS = frozenset(
    """.xls .xlsm .xlsb .xltx .ods .numbers .doc .docx .odt .pages .rtf .ppt .pptx .pdf .epub .html .htm .xml .svg .png
    .jpg .jpeg .parquet .arrow .feather .pkl .npy .sqlite .db .zip .7z .tar .tgz .zst""".split()
)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Sink:
    def __init__(self, path: Path | None, format: str, compression: str = "disable", *, name: FileName = STDIN) -> None:
        """`name` is the output as the user gave it, where `path` may be its draft."""
        self.path = path
        self.format = format
        self._compression = compression
        self._name = name
        # What is not a draft has a reader who waits, and has no journal to keep the rows of a run that is killed.
        self._flushes_rows = path is None or path == Path(name)

    @contextmanager
    def text(self, encoding: str = "utf-8") -> Iterator[TextIO]:
        with _explaining_no_room(self._name), self._open(encoding) as stream:
            yield stream

    def _open(self, encoding: str) -> AbstractContextManager[TextIO]:
        if self.path is None:
            return nullcontext(sys.stdout)
        descriptor = open_descriptor(self.path)
        if descriptor is not None:
            # Opening it again by its name would empty the file that the shell appends to.
            return open(descriptor, "a", encoding=encoding, errors="replace", newline="", closefd=False)
        import smart_open

        stream: TextIO = smart_open.open(
            self.path.absolute(), "w", encoding=encoding, errors="replace", newline="", compression=self._compression
        )
        return stream

    def _end_row(self, stream: TextIO) -> None:
        if self._flushes_rows:
            stream.flush()

    def write_lines(self, lines: Iterable[str]) -> None:
        with self.text() as stream:
            for line in lines:
                stream.write(line + "\n")
                self._end_row(stream)

    def write_object(self, item: dict[str, Any] | list[Any]) -> None:
        self.write_lines([json.dumps(item, ensure_ascii=False, indent=2).translate(_SAFE_JSON)])

    def write_objects(self, objects: Iterable[dict[str, Any]]) -> None:
        lines = (json.dumps(item, ensure_ascii=False, default=str).translate(_SAFE_JSON) for item in objects)
        if self.format == "jsonl":
            self.write_lines(lines)
            return
        with self.text() as stream:
            stream.write("[" + next(lines, ""))
            self._end_row(stream)
            for line in lines:
                stream.write(",\n" + line)
                self._end_row(stream)
            stream.write("]\n")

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
                self._end_row(stream)


# JSON leaves these as they are, but they end a line for some readers, or steer a terminal.
_SAFE_JSON = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


@contextmanager
def open_sink(
    output: FileName | None, format: str | None, formats: Sequence[str], inputs: Iterable[FileName] = ()
) -> Iterator[Sink]:
    """Checks the destination, so open it before any work. `inputs` are files that it must not replace.

    The format defaults to the output's extension, else to the first of `formats`.
    """
    if format is None:
        format = formats[0] if output is None else _format_of(output, formats)
    require_one_of("--format", format, formats)
    if output is None or output == STDIN:
        if format == "xlsx":
            raise StoryEndError("a workbook cannot go to standard output. Pass --output FILE.xlsx.")
        yield Sink(None, format)
        return
    suffix = Path(output).suffix.lower()
    if format == "xlsx" and suffix in COMPRESSED:
        raise StoryEndError(f"a workbook is compressed already. Drop {suffix} from the output's name.")
    compression = suffix if suffix in COMPRESSED else "disable"
    with _explaining_no_room(output):
        if open_descriptor(output) is None:
            with replacing(output, inputs=inputs, keep_if_held=True) as draft:
                yield Sink(draft, format, compression, name=output)
            return
        refuse_input(output, inputs)
        if format == "xlsx" and not is_device(output) and os.path.getsize(output):
            raise StoryEndError(f"a workbook cannot be added to what {output} holds. Pass --output FILE.xlsx.")
        yield Sink(Path(output), format, name=output)


def _format_of(output: FileName, formats: Sequence[str]) -> str:
    extension = suffix_of(output)
    named = _EXTENSIONS.get(extension, extension[1:])
    if named in (*formats, *TABLE_FORMATS):
        return named
    if extension in _OTHER_KINDS:
        usual_extensions = {"text": ".txt", "markdown": ".md", "latex": ".tex"}
        choices = ", ".join(usual_extensions.get(format, f".{format}") for format in formats)
        raise StoryEndError(
            f"{output}: these results cannot be saved as {extension}. End the name in one of: {choices}."
        )
    return formats[0]


@contextmanager
def _explaining_no_room(output: FileName) -> Iterator[None]:
    try:
        yield
    except StoryEndError:
        raise
    except Exception as error:
        cause = error if isinstance(error, OSError) else error.__context__  # XlsxWriter wraps it in an error of its own
        if not (isinstance(cause, OSError) and cause.errno in _NO_ROOM):
            raise
        name = "standard output" if output == STDIN else output
        raise StoryEndError(f"{name} cannot be written ({cause.strerror}). Make room on its disk.") from error
