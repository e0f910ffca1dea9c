"""What every format is reduced to: a table of numbered rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from storyend.records import Cells
from storyend.storage.opening import Source

# Whether a row of names is the header that a caller looks for.
Fits = Callable[[Sequence[str]], bool]

_SENTENCE_END = re.compile(r"""[.!?…][ "'”’»)\]*_]*$""")
_PROSE_WORDS = 7  # a text of so many words is no name or title, even without a full stop


class Row(NamedTuple):
    """`number` is the row or line as an editor shows it. A `fault` is what kept it from being read."""

    number: int
    cells: Cells
    fault: str | None = None


class RawRow(NamedTuple):
    """A row before its columns have names. In a CSV file, `text` is the row as it stands there."""

    number: int
    values: Sequence[object]
    fault: str | None = None
    text: str = ""


@dataclass(frozen=True)
class DelimitedOrigin:
    """Where a table stands in a CSV or TSV file. `quoted` is whether quotation marks enclose cells."""

    source: Source
    delimiter: str
    quoted: bool
    header_row: int


@dataclass(frozen=True)
class SheetOrigin:
    """Where a table stands in a workbook. `content` is the file as it was read, since it may be saved again."""

    content: bytes = field(repr=False)
    sheet: str
    header_row: int


@dataclass(frozen=True)
class Table:
    """Rows under named columns.

    Attributes:
        columns: The columns' names, all different.
        rows: Goes through the rows, and may be called again.
        unit: What a row's number counts.
        origin: What is needed to give the file back with columns added.
        place: The part of the file that holds the table, such as a sheet.
        skipped: The parts of the file that are not read.
        warnings: The guesses that a user should know of.
    """

    columns: Sequence[str]
    rows: Callable[[], Iterator[Row]]
    unit: str = "row"
    origin: DelimitedOrigin | SheetOrigin | None = None
    place: str = ""
    skipped: Sequence[str] = ()
    warnings: Sequence[str] = ()


def column_key(name: str) -> str:
    """A column's name, whatever its case or spacing."""
    return re.sub(r"[\W_]+", "", name.strip().lower())


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def cell_text(value: object) -> str:
    """A cell as text. A spreadsheet stores the id 7 as 7.0."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text.rstrip()[-20:]))


def is_prose(value: object) -> bool:
    """Whether a cell reads as a sentence or more, rather than as a name, a title or some numbers."""
    if isinstance(value, list):
        return any(isinstance(part, str) and is_prose(part) for part in value)
    if not isinstance(value, str):
        return False
    words = re.findall(r"[^\W\d_]+", value[:200])
    return len(words) >= _PROSE_WORDS or (len(words) > 1 and ends_sentence(value))


def is_token_list(values: Sequence[object]) -> bool:
    """Whether a list holds one text's tokens, rather than several texts."""
    return len(values) > 1 and all(isinstance(value, str) and len(value.split()) <= 1 for value in values)


def shortened(text: str, length: int = 30) -> str:
    """A user's text, short enough for a message."""
    return text if len(text) <= length else text[: length - 3] + "..."
