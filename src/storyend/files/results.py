"""Results as tables: the input as it came, then storyend's own columns."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from storyend.errors import StoryEndError
from storyend.files import csv_copy
from storyend.files.cells import WORKBOOK_ROWS, require_fits_workbook
from storyend.files.columns import IDS
from storyend.files.office import is_xlsx
from storyend.files.reading import Tally
from storyend.files.rows import DelimitedOrigin, SheetOrigin, Table, column_key
from storyend.files.sinks import Sink
from storyend.files.workbook_copy import save_with_columns
from storyend.records import BadRow, Cells, Choice, Written
from storyend.wording import count_of

Result = TypeVar("Result", Written, Choice)

RESULT_FORMATS = ("text", "jsonl", "json", "csv", "tsv", "xlsx")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shape:
    """The input's columns, whether any of its rows may have been skipped, and its table if it is a file."""

    columns: Sequence[str] = ("story",)
    skips: bool = False
    table: Table | None = None

    def require_fits(self, sink: Sink) -> None:
        """Refuses, before any work is done, an input that the output cannot hold."""
        if self.table is None or sink.format != "xlsx" or isinstance(self.table.origin, SheetOrigin):
            return
        for count, row in enumerate(self.table.rows(), start=1):
            require_fits_workbook(f"the input's {self.table.unit} {row.number}", row.cells.values())
            if count >= WORKBOOK_ROWS:
                raise StoryEndError("a workbook holds a million rows. Name an output that ends in .csv or .jsonl.")


class ExtendedRow(NamedTuple):
    """A row of the input, and the cells to add to it."""

    cells: Cells
    added: Sequence[object]


def save_written(sink: Sink, results: Iterable[Written | BadRow], shape: Shape, n: int) -> None:
    """`n` is the number of endings that were asked for."""
    names = ["generated_ending", "score"]
    for number in range(2, n + 1):
        names += [f"generated_ending_{number}", f"score_{number}"]

    def added(result: Written) -> list[object]:
        cells: list[object] = []
        for ending in result.endings:
            cells += [ending.text, ending.score]
        return cells

    _save(sink, results, shape, names, added)


def save_choices(sink: Sink, results: Iterable[Choice | BadRow], shape: Shape, most: int) -> None:
    """`most` is the largest number of endings that a story has."""
    names = ["choice", "chosen_ending", "tie"]
    for number in range(1, most + 1):
        names += [f"score_{number}", f"probability_{number}"]

    def added(result: Choice) -> list[object]:
        cells: list[object] = [result.choice, result.best.text, result.tie]
        for ending in result.endings:
            cells += [ending.score, ending.probability]
        return cells

    _save(sink, results, shape, names, added)


def _save(
    sink: Sink,
    results: Iterable[Result | BadRow],
    shape: Shape,
    names: Sequence[str],
    added: Callable[[Result], list[object]],
) -> None:
    """`added` gives a result's cells under `names`, and may leave out the last ones."""
    if sink.format in ("json", "jsonl"):
        sink.write_objects(result.to_dict() for result in results)
        return
    has_ids = any(column_key(name) in IDS for name in shape.columns)
    all_names = [*names, "warnings"]
    if not has_ids:
        all_names.insert(0, "id")
    if shape.skips:
        all_names.append("error")

    def rows() -> Iterator[ExtendedRow]:
        for result in results:
            values: dict[str, object] = {"id": result.id}
            if isinstance(result, BadRow):
                cells = result.cells
                values["error"] = result.error
            else:
                cells = result.story.cells or {"story": str(result.story)}
                values.update(zip(names, added(result), strict=False))
                values["warnings"] = result.warnings
            yield ExtendedRow(cells, [values.get(name) for name in all_names])

    save_extended(sink, shape, all_names, rows())


def save_extended(sink: Sink, shape: Shape, names: Sequence[str], rows: Iterable[ExtendedRow]) -> None:
    """Writes the input with the columns `names` added. `rows` has an entry for each of its rows, bad ones too."""
    columns = with_added(shape.columns, names)
    free_names = columns[len(shape.columns) :]
    table = shape.table
    origin = table.origin if table else None
    added_rows = (row.added for row in rows)

    if table and isinstance(origin, DelimitedOrigin) and sink.format != "xlsx":
        delimiter = csv_copy.output_delimiter(table, origin, sink.format)
        sink.write_delimited(csv_copy.rows_with_columns(table, origin, free_names, added_rows), delimiter)
        return
    if table and isinstance(origin, SheetOrigin) and sink.format == "xlsx":
        if sink.path and is_xlsx(origin.content):
            added_by_row = dict(zip((row.number for row in table.rows()), added_rows, strict=True))
            save_with_columns(origin, {origin.header_row: free_names, **added_by_row}, sink.path)
            return
        log.warning("only the table's values are kept. To keep other sheets and formats, save the input as .xlsx")
    sink.write_table(columns, ([*map(row.cells.get, shape.columns), *row.added] for row in rows))


def with_added(columns: Sequence[str], added: Iterable[str]) -> list[str]:
    """An added column never replaces one of the input's."""
    names = list(columns)
    taken_keys = set(map(column_key, columns))
    for name in added:
        free_name = name
        while column_key(free_name) in taken_keys:
            free_name += "_new"
        names.append(free_name)
        taken_keys.add(column_key(free_name))
    return names


def written_summary(tally: Tally) -> str:
    """`10 endings written, 20 rows skipped`."""
    written = f"{count_of(tally.rows - tally.bad_rows, 'ending')} written"
    return f"{written}, {count_of(tally.bad_rows, 'row')} skipped" if tally.bad_rows else written
