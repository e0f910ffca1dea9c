"""What every table format is reduced to."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from storyend.records import Cells

HEADER_ROWS = 30  # how far below the top a header may stand
Fits = Callable[[Sequence[str]], bool]


class Row(NamedTuple):
    """`number` is the row or line as an editor shows it. A `fault` is what kept it from being read."""

    number: int
    cells: Cells
    fault: str | None = None


class RawRow(NamedTuple):
    number: int
    values: Sequence[Any]
    fault: str | None = None


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Callable[[], Iterator[Row]]
    unit: str = "row"


def column_key(name: str) -> str:
    """A column's name, whatever its case or spacing."""
    return re.sub(r"[\W_]+", "", name.lower())


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def cell_text(value: Any) -> str:
    """A spreadsheet stores the id 7 as 7.0."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()


def below_header(raw: Callable[[], Iterable[RawRow]], fits: Fits) -> Table | None:
    """The table under the first row whose cells fit as column names."""
    top = islice((row for row in raw() if not all(map(is_blank, row.values))), HEADER_ROWS)
    header = next((row for row in top if fits([cell_text(value) for value in row.values])), None)
    if header is None:
        return None
    columns = _distinct([cell_text(value) for value in header.values])

    def rows() -> Iterator[Row]:
        for number, values, fault in raw():
            if number <= header.number or (all(map(is_blank, values)) and not fault):
                continue
            cells = dict(zip_longest(columns, values[: len(columns)], fillvalue=""))
            if not all(map(is_blank, values[len(columns) :])) and not fault:
                yield Row(
                    number,
                    cells,
                    f"it has {len(values)} cells under {len(columns)} columns. Put quotes round a cell with commas.",
                )
            else:
                yield Row(number, cells, fault)

    return Table(columns, rows)


def _distinct(names: Sequence[str]) -> list[str]:
    """A repeated or missing name is padded with spaces, so that its cells are kept all the same."""
    columns: dict[str, None] = {}
    for name in names:
        padded = name
        while padded in columns:
            padded += " "
        columns[padded] = None
    return list(columns)
