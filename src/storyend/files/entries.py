"""A table with one ending a row, such as a class's endings for one story."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from storyend.errors import StoryEndError
from storyend.files.columns import Header
from storyend.files.options import ReadOptions, skip_or_stop
from storyend.files.results import with_added
from storyend.files.rows import Row, cell_text, column_key
from storyend.files.sinks import Sink
from storyend.files.tables import find_table, listed
from storyend.files.texts import text_table
from storyend.records import Choice
from storyend.storage.opening import FileName, Source
from storyend.text.stories import checked_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entries:
    """`rows` pairs each row with its ending; a skipped row has its `fault`, and none."""

    columns: Sequence[str]
    rows: Sequence[tuple[Row, str | None]]

    @property
    def endings(self) -> list[str]:
        return [ending for _, ending in self.rows if ending is not None]

    def save_ranked(self, sink: Sink, choice: Choice) -> None:
        scored = zip(choice.ranks, choice.endings, strict=True)
        lines = []
        for row, text in self.rows:
            added: list[object] = [None, None, None, row.fault]
            if text is not None:
                rank, ending = next(scored)
                added = [rank, ending.score, ending.probability]
            lines.append([*(row.cells.get(name) for name in self.columns), *added])
        names = ["rank", "score", "probability", *["error"] * (len(self.endings) < len(self.rows))]
        sink.write_table(with_added(self.columns, names), lines)


def read_entries(file: FileName, options: ReadOptions) -> Entries:
    source = Source(file, options.encoding)
    wanted = options.ending_column or "ending"

    def fits(names: Sequence[str]) -> bool:
        return column_key(wanted) in map(column_key, names)

    table = None if options.layout == "lines" else find_table(source, fits, options.sheet)
    if table is None:
        lines = [row._replace(cells={wanted: row.cells["story"]}) for row in text_table(source, "lines").rows()]
        columns, rows, unit = [wanted], iter(lines), "line"
    elif fits(table.columns):
        columns, rows, unit = list(table.columns), table.rows(), table.unit
    else:
        raise StoryEndError(
            f"{source.name} has no column {wanted}; its columns are: {listed(table)}. Pass --ending-column NAME."
        )
    column = Header(columns).find(wanted) or wanted
    entries: list[tuple[Row, str | None]] = []
    for row in rows:
        try:
            if row.fault:
                raise StoryEndError(row.fault)
            entries.append((row, checked_text(cell_text(row.cells.get(column)), column)))
        except StoryEndError as error:
            message = skip_or_stop(f"{source.name}, {unit} {row.number}", error, options)
            log.warning("skipped %s", message)
            entries.append((row._replace(fault=message), None))
    log.info("read %d endings for one story", len(entries))
    return Entries(columns, entries)
