"""A table with one ending a row, such as a class's endings for one story."""

from __future__ import annotations

import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from storyend.errors import StoryEndError
from storyend.files.class_columns import ENDING_WORD, likeliest_endings, likeliest_names, texts_by_column
from storyend.files.class_list import find_class_table
from storyend.files.columns import Header
from storyend.files.documents import open_document
from storyend.files.headers import has_usual_name
from storyend.files.json_rows import is_json
from storyend.files.office import is_office_file
from storyend.files.options import ReadOptions, skip_or_stop
from storyend.files.results import ExtendedRow, Shape, save_extended
from storyend.files.rows import Row, Table, cell_text, column_key, ends_sentence, is_prose, shortened
from storyend.files.sinks import Sink
from storyend.files.tables import shown_columns
from storyend.files.texts import text_table
from storyend.records import Choice
from storyend.storage.opening import FileName, Source
from storyend.text.stories import checked_ending
from storyend.wording import count_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entries:
    """`rows` pairs each row of `table` with its ending; a skipped row has its `fault`, and none.

    `name_columns` say whose each ending is, if any do.
    """

    table: Table
    rows: Sequence[tuple[Row, str | None]]
    name_columns: Sequence[str] = ()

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
            name = " ".join(cell_text(row.cells.get(column)) for column in self.name_columns).strip()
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
    """As `read_entries`, but each ending is kept as it was typed, and their column is found if none is named."""
    source = Source(file, options.encoding)
    wanted = options.ending_column or _likeliest_column(source, options)
    table = _table_of_endings(source, wanted, options)
    header = Header(table.columns)
    column = header.require("--ending-column", wanted)
    rows = [(row, None if row.fault else cell_text(row.cells.get(column))) for row in table.rows()]
    if not rows:
        raise StoryEndError(f"{source.name} has no rows to read. Name a file with endings under its header.")
    id_column = header.chosen("--id-column", options.id_column)
    name_columns = [id_column] if id_column else likeliest_names(texts_by_column(table), column)
    return _announced(Entries(table, rows, name_columns), source, column)


def _likeliest_column(source: Source, options: ReadOptions) -> str:
    """It is `ending` for plain lines, and for a table whose first row may be a pupil's, which is then refused."""
    if options.layout == "lines":
        return "ending"
    table = find_class_table(source, lambda names: "ending" in map(column_key, names), options.sheet)
    if table is None or not table.columns:
        return "ending"
    column = likeliest_endings(texts_by_column(table))
    if has_usual_name(table.columns) or (not is_office_file(source) and is_json(source)):
        return column
    if not _reads_as_title(column, table.columns):
        return "ending"
    log.warning(
        "%s: the row %s is taken for the header. If it is a pupil's, pass --layout lines",
        source.name,
        shown_columns(table),
    )
    return column


def _reads_as_title(cell: str, row: Sequence[str]) -> bool:
    """Whether the cell above the endings is like `Schluss` or `Write an ending`, and unlike `she won` or `no idea`."""
    is_label = len(cell.split()) == 1 or bool(ENDING_WORD.search(cell))
    first = next((name for name in row if name.strip()), "")
    return is_label and not (is_prose(cell) or ends_sentence(cell)) and cell[0].islower() == first[0].islower()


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

    table = None if options.layout == "lines" else find_class_table(source, fits, options.sheet)
    if table is None:
        lines = text_table(open_document(source, options.sheet), "lines", guess_titles=False)
        columns = [*lines.columns[:-1], wanted]
        rows = [row._replace(cells={**row.cells, wanted: row.cells["story"]}) for row in lines.rows()]
        return replace(lines, columns=columns, rows=lambda: iter(rows))
    if not fits(table.columns):
        likeliest = likeliest_endings(texts_by_column(table)).strip() if table.columns else ""
        suggestion = shlex.quote(likeliest[:80] or "NAME")
        raise StoryEndError(
            f"{source.name} has no column {wanted}; its columns are: {shown_columns(table)}. "
            f"Pass --ending-column {suggestion}, or --layout lines if it has no header."
        )
    return table
