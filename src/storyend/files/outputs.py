"""Reads what another system wrote or chose, and lines it up with the data."""

from __future__ import annotations

import logging
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from storyend.errors import StoryEndError
from storyend.files.columns import IDS, Header
from storyend.files.delimited import delimited_table, unknown_table
from storyend.files.json_rows import is_json, json_table
from storyend.files.output_cells import choice_text, ending_text
from storyend.files.output_columns import could_head_outputs, output_column
from storyend.files.output_lines import counts_rows, read_lines
from storyend.files.rows import Fits, Row, Table, cell_text, column_key
from storyend.files.workbook import is_workbook, workbook_table
from storyend.records import Cells, Story
from storyend.storage.opening import FileName, Source
from storyend.wording import count_of

log = logging.getLogger(__name__)

# The id of each row of the data. `None` marks a row that was skipped.
Ids = Sequence[str | None]
_BY_ID = "item"  # the column that is made of a dict by id
_POSITION_COLUMNS = ("idx", "index", "row", "i", "n", "no", "nr", "", "unnamed0")  # as `column_key` spells them


def read_outputs(
    file: FileName, ids: Ids, *, choices: bool, column: str | None = None, stories: Sequence[Story] = ()
) -> list[str]:
    """An output for each row of the data that was not skipped, and a note of what was read.

    Args:
        file: Lines of text, a table, a workbook or JSON.
        ids: The ids of the data's rows.
        choices: Whether the outputs are choices or labels, rather than endings. Tied choices read `1 2`.
        column: The column to read. By default, it is found by its name and its content.
        stories: The data's stories, by which a column of references is told from one of outputs.
    """
    source = Source(file)
    table = _find_table(source, partial(could_head_outputs, choices=choices, column=column), ids)
    if table is None:
        lines = read_lines(source, ids)
        if len(lines.outputs) > len(ids) and source.suffix in (".csv", ".tsv"):
            table = unknown_table(source)
        if table is None or sum(1 for _ in table.rows()) != len(ids):
            texts = lines.outputs if choices else list(map(ending_text, lines.outputs))
            outputs = line_up(source.name, texts, lines.keys, ids)
            log.info("read %s from %s, %s", count_of(len(outputs), "output"), source.name, lines.place)
            return outputs

    rows = _sound_rows(source.name, table)
    if not rows:
        raise StoryEndError(f"{source.name} has no outputs. Give one for every row of the data.")
    has_no_columns = table.origin is None and list(table.columns) in (["story"], ["id", _BY_ID])
    if column is None or has_no_columns:
        column = output_column(source.name, table, rows, stories, choices=choices)
    try:
        column = Header(table.columns).require("--output-column", column) if column.strip() else column
    except StoryEndError as error:
        raise StoryEndError(f"{source.name}: {error}") from error
    texts = []
    for row in _with_blank_rows(rows, table, len(ids)):
        try:
            texts.append(choice_text(row.cells, column) if choices else ending_text(row.cells.get(column)))
        except StoryEndError as error:
            raise StoryEndError(f"{source.name}, {table.unit} {row.number}, {column}: {error}") from error
    outputs = line_up(source.name, texts, _keys(source.name, table, rows), ids)
    place = ", ".join(filter(None, [table.place, "its items" if has_no_columns else f"column {column}"]))
    log.info("read %s from %s, %s", count_of(len(outputs), "output"), source.name, place)
    return outputs


def line_up(name: str, outputs: Sequence[str], keys: Sequence[str] | None, ids: Ids) -> list[str]:
    """The outputs in the data's order: by their `keys`, which are ids or row numbers, or else as they come."""
    if keys is None:
        return _in_order(name, outputs, ids)
    wanted_ids = list(filter(None, ids))
    if len(keys) == len(ids) and not set(keys).issuperset(wanted_ids):
        if counts_rows(keys):
            by_number = sorted(zip(map(int, keys), outputs, strict=True))
            return _in_order(name, [output for _, output in by_number], ids)
        has_no_ids = all(id in (None, str(number)) for number, id in enumerate(ids, start=1))
        if has_no_ids and set(keys).isdisjoint(wanted_ids):
            return _in_order(name, outputs, ids)

    by_id: dict[str, deque[str]] = defaultdict(deque)
    for key, output in zip(keys, outputs, strict=True):
        by_id[key].append(output)
    lined_up = []
    for id in wanted_ids:
        if not by_id[id]:
            raise StoryEndError(f"{name} has no output for the id {id}. Give one for every row of the data.")
        lined_up.append(by_id[id].popleft())
    if repeated := [id for id in wanted_ids if by_id[id]]:
        log.warning("%s has more than one output for the id %s. The first is scored.", name, repeated[0])
    return lined_up


def _in_order(name: str, outputs: Sequence[str], ids: Ids) -> list[str]:
    if len(outputs) < len(ids) or any(outputs[len(ids) :]):
        raise StoryEndError(
            f"{name} has {len(outputs)} outputs, and the data has {len(ids)} rows. "
            "Give one for each, in the data's order, with a blank line for an empty one."
        )
    return [output for output, id in zip(outputs, ids, strict=False) if id is not None]


def _find_table(source: Source, fits: Fits, ids: Ids) -> Table | None:
    if is_workbook(source):
        return workbook_table(source, None, fits)
    if not is_json(source):
        return delimited_table(source, fits)
    table = json_table(source)
    rows = list(table.rows())
    items = _unwrapped(rows[0].cells, ids) if len(rows) == 1 else None
    if items is None:
        return table
    columns: dict[str, None] = {}
    for item in items:
        columns |= dict.fromkeys(item)
    numbered = [Row(number, item) for number, item in enumerate(items, start=1)]
    return replace(table, columns=list(columns), rows=partial(iter, numbered), unit="item")


def _unwrapped(document: Cells, ids: Ids) -> list[Cells] | None:
    """The rows in a file's only object, which holds outputs by id, columns, or a list of rows."""
    if document and (not set(ids).isdisjoint(document) or counts_rows(list(document))):
        return _rows_by_id(document)
    if len(ids) == 1:
        return None
    columns = {}
    for name, value in document.items():
        if isinstance(value, dict) and not counts_rows(list(value)) and not set(ids).isdisjoint(value):
            return _rows_by_id(value)
        values = list(value.values()) if isinstance(value, dict) else value
        if isinstance(values, list) and len(values) >= len(ids):
            columns[name] = values
    if len(columns) == 1:
        (values,) = columns.values()
        if all(isinstance(item, dict) for item in values):
            return list(values)
    if columns and len(set(map(len, columns.values()))) == 1:
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    return _rows_by_id(document) if len(document) == len(ids) and "id" not in document else None


def _rows_by_id(outputs: Mapping[str, object]) -> list[Cells]:
    return [{**item, "id": id} if isinstance(item, dict) else {"id": id, _BY_ID: item} for id, item in outputs.items()]


def _sound_rows(name: str, table: Table) -> list[Row]:
    rows = list(table.rows())
    for row in rows:
        if row.fault:
            raise StoryEndError(f"{name}, {table.unit} {row.number}: {row.fault}")
    return rows


def _with_blank_rows(rows: Sequence[Row], table: Table, count: int) -> Sequence[Row]:
    """In a table of one column, an empty output is a blank row, which the table leaves out."""
    if table.origin is None or len(table.columns) > 1 or not 0 < len(rows) < count:
        return rows
    by_number = {row.number: row for row in rows}
    numbers = range(table.origin.header_row + 1, rows[-1].number + 1)
    return [by_number.get(number, Row(number, {})) for number in numbers]


def _keys(name: str, table: Table, rows: Sequence[Row]) -> list[str] | None:
    """Each row's id. lm-evaluation-harness has it inside `doc`, and the row's position in `doc_id`."""
    header = Header(table.columns)
    if id_column := header.find(*IDS):
        return [cell_text(row.cells.get(id_column)) for row in rows]
    documents = [row.cells["doc"] for row in rows if isinstance(row.cells.get("doc"), dict)]
    if rows and len(documents) == len(rows) and (id_key := Header(list(documents[0])).find(*IDS)):
        return [cell_text(document.get(id_key)) for document in documents]
    if position_column := header.find("docid"):
        return [cell_text(row.cells.get(position_column)) for row in rows]
    for column in table.columns:
        if column_key(column) in _POSITION_COLUMNS:
            _warn_if_out_of_order(name, column, [cell_text(row.cells.get(column)) for row in rows])
    return None


def _warn_if_out_of_order(name: str, column: str, positions: Sequence[str]) -> None:
    """The numbers may be the data's rows, or those of a table that was shuffled to make the data."""
    if counts_rows(positions) and list(positions) != sorted(positions, key=int):
        log.warning(
            "%s: the rows are scored in the file's order, but the numbers in %s are in another. "
            "If those count the data's rows, name that column id.",
            name,
            f"the column {column}" if column.strip() else "the unnamed column",
        )
