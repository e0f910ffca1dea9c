"""Stories and their endings in two files, line by line: Guan et al.'s, and those of translation toolkits."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path

from storyend.errors import StoryEndError
from storyend.files.headers import SAMPLE_ROWS
from storyend.files.rows import Row, Table
from storyend.files.texts import find_other_fields
from storyend.storage.opening import COMPRESSED, Source
from storyend.text.cleaning import clean, close_up

# The word in the name of a file of stories, and the words that replace it in the name of their endings.
_PARTNER_WORDS = {"post": ("response",), "source": ("target",), "src": ("tgt", "trg")}
_STORIES_WORD = re.compile(r"(?<![A-Za-z])(?:source|src)(?![A-Za-z])|(?<=\.)post(?![A-Za-z])")


def is_guan(source: Source) -> bool:
    """Whether a text has tabs between its sentences, and spaces before their marks."""
    if source.suffix == ".post":
        return True
    if not re.match(r"[^\t\n]+ [.!?]\t", source.head(4096).lstrip()):
        return False
    sample = [line.strip() for line in islice(source.lines(), SAMPLE_ROWS) if line.strip()]
    _, other_fields = find_other_fields(sample)
    return not other_fields


def partner_suffix(source: Source) -> str | None:
    """`.target` for a file whose extension, such as `.source`, says that its endings are in another file."""
    word = source.suffix[1:]
    return f".{_PARTNER_WORDS[word][0]}" if word in _PARTNER_WORDS else None


def endings_file(stories: Path) -> Path | None:
    """`test.response` for `test.post`, or `tgt-test.txt` for `src-test.txt`, compressed alike or not at all."""
    for match in _STORIES_WORD.finditer(stories.name):
        for word in _PARTNER_WORDS[match[0]]:
            partner = stories.with_name(stories.name[: match.start()] + word + stories.name[match.end() :])
            if partner.is_file():
                return partner
            if partner.suffix in COMPRESSED and partner.with_suffix("").is_file():
                return partner.with_suffix("")
    return None


def guan_table(source: Source) -> Table:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(source.lines(), start=1):
            if line.strip():
                sentences = [close_up(clean(sentence)) for sentence in line.strip().split("\t")]
                yield Row(number, {"story": sentences})

    return Table(["story"], rows, "line")


def with_endings(stories: Table, stories_name: str, endings: Source) -> Table:
    """Adds a column `ending`, from the lines of another file."""

    def rows() -> Iterator[Row]:
        filled_lines = (line.strip() for line in endings.lines() if line.strip())
        for row, ending in zip_longest(stories.rows(), filled_lines):
            if row is None or ending is None:
                raise StoryEndError(
                    f"{stories_name} and {endings.name} differ in their number of lines. Give each story one ending."
                )
            yield row._replace(cells={**row.cells, "ending": ending})

    return replace(stories, columns=[*stories.columns, "ending"], rows=rows, place=f"endings from {endings.name}")
