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
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from storyend import limits
from storyend.errors import StoryEndError

FileName = str | os.PathLike[str]

STDIN = "-"
COMPRESSED = (".gz", ".xz", ".bz2")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 1 << 20
_LONGEST_LINE = 5_000_000


def shown_name(name: FileName) -> str:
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

    def head(self, characters: int) -> str:
        with self._text() as text:
            return self._checked(text.read(characters))

    def lines(self) -> Iterator[str]:
        """Lines with their ends. One far past every limit is refused rather than loaded."""
        with self._text() as text:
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
    def _text(self) -> Iterator[TextIO]:
        encoding = self._encoding = self._encoding or self._detect()
        try:
            "a".encode(encoding)
        except LookupError as error:
            raise StoryEndError(
                f"there is no encoding named {encoding}. Pass --encoding utf-8, utf-16 or cp1252."
            ) from error
        with self.binary() as stream:
            try:
                yield io.TextIOWrapper(stream, encoding=encoding)
            except UnicodeError as error:
                raise StoryEndError(
                    f"{self.name} is not all {codecs.lookup(encoding).name} text. "
                    "Name its encoding with --encoding, or save it as UTF-8."
                ) from error

    def _detect(self) -> str:
        from charset_normalizer import from_bytes

        with self.binary() as stream:
            sample = stream.read(_SAMPLE_BYTES)
        if len(sample) == _SAMPLE_BYTES:
            # UTF-8 cut inside a character passes for Windows-1252; an even cut keeps UTF-16 whole.
            end = sample.rfind(b"\n") + 1 or len(sample)
            sample = sample[: end + end % 2 if b"\0" in sample else end]
        # Any bytes pass for Windows-1252, so it comes last, however tidy they look in it.
        fitting = [match.encoding for match in from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100)]
        if not fitting:
            raise self._not_text()
        return min(fitting, key=_ENCODINGS.index)

    def _not_text(self) -> StoryEndError:
        return StoryEndError(
            f"{self.name} is binary, or text in an unknown encoding. "
            "Give a CSV, JSON, xlsx or text file, or name the encoding with --encoding."
        )


def read_toml(file: FileName) -> dict[str, Any]:
    source = Source(file)
    try:
        return tomllib.loads("".join(source.lines()))
    except tomllib.TOMLDecodeError as error:
        raise StoryEndError(f"{source.name} is not valid TOML ({error}). Give one `key = value` a line.") from error
