"""A table with one ending a row, such as a class's endings for one story."""

from __future__ import annotations

import logging
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from storyend.errors import StoryEndError
from storyend.files.columns import Header
from storyend.files.documents import open_document
from storyend.files.headers import has_usual_name
from storyend.files.options import ReadOptions, skip_or_stop
from storyend.files.results import ExtendedRow, Shape, save_extended
from storyend.files.rows import Row, Table, cell_text, column_key, count_of, is_prose, shortened
from storyend.files.sinks import Sink
from storyend.files.tables import find_table, listed, prose_columns
from storyend.files.texts import text_table
from storyend.records import Choice
from storyend.storage.opening import FileName, Source
from storyend.text.stories import checked_ending

log = logging.getLogger(__name__)
_NAME = re.compile("name|pupil|student", re.IGNORECASE)


@dataclass(frozen=True)
class Entries:
    """`rows` pairs each row of `table` with its ending; a skipped row has its `fault`, and none.

    `label_column` says whose each ending is, if any column does.
    """

    table: Table
    rows: Sequence[tuple[Row, str | None]]
    label_column: str | None = None

    @property
    def endings(self) -> list[str]:
        return [ending for _, ending in self.rows if ending is not None]

    @property
    def shape(self) -> Shape:
        return Shape(self.table.columns, len(self.endings) < len(self.rows), self.table)

    def labels(self) -> list[str]:
        """What each row is known by: a pupil's name, say, or else the row's number."""
        labels = []
        for row, _ in self.rows:
            name = cell_text(row.cells.get(self.label_column)) if self.label_column else ""
            labels.append(shortened(name) or f"{self.table.unit} {row.number}")
        return labels

    def save_ranked(self, sink: Sink, choice: Choice) -> None:
        shape = self.shape
        names = ["rank", "score", "probability"]
        if shape.skips:
            names.append("error")
        scored = zip(choice.ranks, choice.endings, strict=True)
        extended_rows = []
        for row, text in self.rows:
            values: dict[str, object] = {"error": row.fault}
            if text is not None:
                rank, ending = next(scored)
                values = {"rank": rank, "score": ending.score, "probability": ending.probability}
            extended_rows.append(ExtendedRow(row.cells, [values.get(name) for name in names]))
        save_extended(sink, shape, names, extended_rows)


def read_entries(file: FileName, options: ReadOptions) -> Entries:
    source = Source(file, options.encoding)
    wanted = options.ending_column or "ending"
    table = _table_of_endings(source, wanted, options)
    column = Header(table.columns).require("--ending-column", wanted)
    rows: list[tuple[Row, str | None]] = []
    for row in table.rows():
        try:
            if row.fault:
                raise StoryEndError(row.fault)
            rows.append((row, checked_ending(cell_text(row.cells.get(column)), column)))
        except StoryEndError as error:
            message = skip_or_stop(f"{source.name}, {table.unit} {row.number}", error, options)
            log.warning("skipped %s", message)
            rows.append((row._replace(fault=message), None))

    return _announced(Entries(table, rows), source, column)


def read_class(file: FileName, options: ReadOptions) -> Entries:
    """As `read_entries`, but each ending is kept as it was typed, and their column is found if it is plain which."""
    source = Source(file, options.encoding)
    wanted = options.ending_column or _likeliest_column(source, options)
    table = _table_of_endings(source, wanted, options)
    header = Header(table.columns)
    column = header.require("--ending-column", wanted)
    rows = [(row, None if row.fault else cell_text(row.cells.get(column))) for row in table.rows()]
    if not rows:
        raise StoryEndError(f"{source.name} has no rows to read. Name a file with endings under its header.")
    other_columns = [name for name in table.columns if name != column]
    name_columns = [name for name in other_columns if _NAME.search(name)]
    label_column = header.chosen("--id-column", options.id_column) or next(iter(name_columns + other_columns), None)
    return _announced(Entries(table, rows, label_column), source, column)


def _likeliest_column(source: Source, options: ReadOptions) -> str:
    """`ending`, unless just one column has that word in its name, or failing that, just one holds sentences."""
    if options.layout == "lines":
        return "ending"
    table = find_table(source, lambda names: "ending" in map(column_key, names), options.sheet)
    if table is None:
        return "ending"
    columns = [name for name in table.columns if re.search(r"\bending\b", name, re.IGNORECASE)]
    if not columns:
        columns = prose_columns(table)
        # A sentence at the top of the column may be a form's question, or the first pupil's ending.
        if any(map(is_prose, columns)) and not has_usual_name(table.columns):
            return "ending"
    return columns[0] if len(columns) == 1 else "ending"


def _announced(entries: Entries, source: Source, column: str) -> Entries:
    table = entries.table
    place = f"{table.place}, column {column}" if table.place else f"column {column}"
    skipped = f"; skipped {', '.join(table.skipped)}" if table.skipped else ""
    log.info("read %s for one story, %s%s", count_of(len(entries.endings), "ending"), place, skipped)
    for warning in table.warnings:
        log.warning("%s: %s", source.name, warning)
    return entries


def _table_of_endings(source: Source, wanted: str, options: ReadOptions) -> Table:
    def fits(names: Sequence[str]) -> bool:
        return column_key(wanted) in map(column_key, names)

    table = None if options.layout == "lines" else find_table(source, fits, options.sheet)
    if table is None:
        lines = text_table(open_document(source, options.sheet), "lines", guess_titles=False)
        columns = [*lines.columns[:-1], wanted]
        rows = [row._replace(cells={**row.cells, wanted: row.cells["story"]}) for row in lines.rows()]
        return replace(lines, columns=columns, rows=lambda: iter(rows))
    if not fits(table.columns):
        suggestion = shlex.quote(next(iter(prose_columns(table)), "NAME")[:80])
        raise StoryEndError(
            f"{source.name} has no column {wanted}; its columns are: {listed(table)}. "
            f"Pass --ending-column {suggestion}, or --layout lines if it has no header."
        )
    return table
