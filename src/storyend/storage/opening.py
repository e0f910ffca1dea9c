"""Opens a user's file as text, whatever its encoding or compression."""

from __future__ import annotations

import codecs
import io
import lzma
import os
import shutil
import sys
import tempfile
import tomllib
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from storyend import limits
from storyend.errors import StoryEndError
from storyend.keywords import FileName as FileName

STDIN = "-"
COMPRESSED = (".gz", ".xz", ".bz2")
# What editors and spreadsheets save. Among all that chardet knows, a short file often passes for a DOS code page.
_ENCODINGS = """ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256
    cp1257 cp874 cp932 gb18030 cp949 big5 koi8-r mac-roman""".split()
# Formats that are not read, by their first bytes. Their markup would otherwise pass for stories.
_OTHER_FORMATS = {
    b"{\\rtf": "Rich Text (RTF). Save it as plain text (in TextEdit: Format, Make Plain Text) or as .docx",
    b"%pdf-": "a PDF. Copy its text into a text file",
    b"<!doctype html": "a web page. Save it as plain text or CSV",
    b"<html": "a web page. Save it as plain text or CSV",
    b"<?xml": "XML. Save it as plain text, CSV or xlsx",
    b"par1\x15": "a Parquet file. Save it as JSON Lines or CSV",
}
_SAMPLE_BYTES = 1 << 20
_LONGEST_LINE = 5_000_000


class TemporaryInput(os.PathLike[str]):
    """A file for what a program holds in memory. Messages call it `name`, and it is deleted with this object."""

    def __init__(self, name: str, suffix: str) -> None:
        self.name = name
        self._path = Path(tempfile.mkdtemp(), f"input{suffix}")
        weakref.finalize(self, shutil.rmtree, self._path.parent, ignore_errors=True)

    def __fspath__(self) -> str:
        return str(self._path)


def shown_name(name: FileName) -> str:
    if isinstance(name, TemporaryInput):
        return name.name
    return "standard input" if name == STDIN else os.fspath(name)


def suffix_of(name: FileName) -> str:
    """The extension under any compression: `.csv` for `stories.csv.xz`."""
    path = Path(os.fspath(name).lower())
    return (path.with_suffix("") if path.suffix in COMPRESSED else path).suffix


class Source:
    """An input that can be read more than once, as recognising its layout needs."""

    def __init__(self, name: FileName, encoding: str | None = None) -> None:
        self.name = shown_name(name)
        self.path = Path(name)
        self.suffix = suffix_of(name)
        self._encoding = encoding
        self._file = name  # keeps a `TemporaryInput` from being deleted
        if name == STDIN:
            self._keep(sys.stdin.buffer)
        elif self.path.is_dir():
            raise StoryEndError(f"{self.name} is a folder. Name a file in it.")
        elif not self.path.exists():
            raise StoryEndError(f"{self.name} does not exist. Check the name and the folder.")
        elif not self.path.is_file():
            with self.binary() as pipe:
                self._keep(pipe)

    def _keep(self, pipe: BinaryIO) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self.path = Path(self._folder.name, "input")
        with self.path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)

    @contextmanager
    def binary(self) -> Iterator[BinaryIO]:
        import smart_open

        try:
            with smart_open.open(self.path.resolve(), "rb") as stream:
                yield stream
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise StoryEndError(
                f"{self.name} cannot be read ({error}). Check that it is whole and readable."
            ) from error

    @property
    def encoding(self) -> str | None:
        """The encoding that was named or detected, or `None` if the file has not been read as text."""
        return self._encoding

    def head(self, characters: int) -> str:
        with self._text() as text:
            return self._checked(text.read(characters))

    def lines(self, newline: str | None = None) -> Iterator[str]:
        """Lines with their ends, by `newline` as in `open`. One far past every limit is refused rather than loaded."""
        with self._text(newline) as text:
            for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), start=1):
                if len(line) == _LONGEST_LINE:
                    raise StoryEndError(
                        f"{self.name}, line {number}: it has millions of characters, and the limit for a story "
                        f"is {limits.STORY_CHARACTERS:,}. Give each story a line of its own."
                    )
                yield self._checked(line)

    def blocks(self) -> Iterator[Iterator[tuple[int, str]]]:
        """The runs of lines between blank ones, each line with its number."""
        runs = groupby(enumerate(self.lines(), start=1), key=lambda line: bool(line[1].strip()))
        return (block for is_text, block in runs if is_text)

    def _checked(self, text: str) -> str:
        if "\0" in text:
            raise self._not_text()
        return text.removeprefix("\ufeff")

    @contextmanager
    def _text(self, newline: str | None = None) -> Iterator[TextIO]:
        self._refuse_other_formats()
        if self._encoding is None:
            self._encoding = self._detect_encoding()
        encoding = self._encoding
        try:
            "a".encode(encoding)
        except LookupError as error:
            raise StoryEndError(
                f"there is no encoding named {encoding}. Pass --encoding utf-8, utf-16 or cp1252."
            ) from error
        with self.binary() as stream:
            try:
                yield io.TextIOWrapper(stream, encoding=encoding, newline=newline)
            except UnicodeError as error:
                raise StoryEndError(
                    f"{self.name} is not all {codecs.lookup(encoding).name} text. "
                    "Name its encoding with --encoding, or save it as UTF-8."
                ) from error

    def _refuse_other_formats(self) -> None:
        with self.binary() as stream:
            start = stream.read(64).removeprefix(codecs.BOM_UTF8).lstrip().lower()
        for signature, description in _OTHER_FORMATS.items():
            if start.startswith(signature):
                raise StoryEndError(f"{self.name} is {description}.")

    def _detect_encoding(self) -> str:
        import chardet

        with self.binary() as stream:
            sample = stream.read(_SAMPLE_BYTES)
        encoding = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)["encoding"]
        if encoding is None and b"\0" in sample:
            raise self._not_text()
        # A file may be ASCII only as far as the sample goes, and chardet names none for text with control characters.
        return "utf-8" if encoding in (None, "ascii") else str(encoding)

    def _not_text(self) -> StoryEndError:
        return StoryEndError(
            f"{self.name} is binary, or text in an unknown encoding. "
            "Give a CSV, JSON, xlsx, docx or text file, or name the encoding with --encoding."
        )


def read_toml(file: FileName) -> dict[str, Any]:
    source = Source(file)
    try:
        return tomllib.loads("".join(source.lines()))
    except tomllib.TOMLDecodeError as error:
        raise StoryEndError(f"{source.name} is not valid TOML ({error}). Give one `key = value` a line.") from error
