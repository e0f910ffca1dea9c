"""Reads what another system wrote or chose, and lines it up with the data."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any

from storyend.errors import StoryEndError
from storyend.files.columns import IDS, Header
from storyend.files.delimited import delimited_table
from storyend.files.json_rows import is_json, json_table
from storyend.files.rows import Table, cell_text, column_key
from storyend.files.tables import listed
from storyend.files.workbook import is_workbook, workbook_table
from storyend.records import Cells
from storyend.storage.opening import FileName, Source

_ENDINGS = ("generatedending", "endings", "output", "prediction", "ending", "text", "story")
_CHOICES = ("choice", "output", "prediction", "label")


def read_outputs(file: FileName, ids: Sequence[str | None], *, choices: bool) -> list[str]:
    """An output for each id that is not `None`, which marks a skipped row. Tied choices read `1 2`."""
    source = Source(file)
    wanted = _CHOICES if choices else _ENDINGS

    def fits(names: Sequence[str]) -> bool:
        keys = set(map(column_key, names))
        return wanted[0] in keys or bool(keys & set(IDS) and len(keys) > 1)

    if is_workbook(source):
        table: Table | None = workbook_table(source, None, fits)
    else:
        table = json_table(source) if is_json(source) else delimited_table(source, fits)
    if table is None:
        return _in_order(source, [line.strip() for line in source.lines()], ids)
    return _from_table(source, table, wanted, ids)


def _in_order(source: Source, outputs: list[str], ids: Sequence[str | None]) -> list[str]:
    if len(outputs) < len(ids) or any(outputs[len(ids) :]):
        raise StoryEndError(
            f"{source.name} has {len(outputs)} outputs, and the data has {len(ids)} rows. "
            "Give one a line, in the data's order, with a blank line for an empty one."
        )
    return [output for output, id in zip(outputs, ids, strict=False) if id is not None]


def _from_table(source: Source, table: Table, wanted: Sequence[str], ids: Sequence[str | None]) -> list[str]:
    header = Header(table.columns)
    id_column = header.find(*IDS)
    # Written twice over, a table has the newer outputs in `generated_ending_new`.
    newest = [name for name in table.columns if re.fullmatch(rf"{wanted[0]}(new)+", column_key(name))]
    column = newest[-1] if newest else header.find(*wanted)
    if column is None or (column == "story" and len(table.columns) > 1):
        name = "choice" if wanted is _CHOICES else "generated_ending"
        raise StoryEndError(f"{source.name} has no column of outputs among: {listed(table)}. Name it {name}.")
    by_id: dict[str, deque[str]] = defaultdict(deque)
    for row in table.rows():
        if row.fault:
            raise StoryEndError(f"{source.name}, {table.unit} {row.number}: {row.fault}")
        by_id[cell_text(row.cells.get(id_column)) if id_column else ""].append(_output(row.cells, column))
    if id_column is None:
        return _in_order(source, list(by_id[""]), ids)
    outputs = []
    for id in filter(None, ids):
        if not by_id[id]:
            raise StoryEndError(f"{source.name} has no output for the id {id}. Give one for every row of the data.")
        outputs.append(by_id[id].popleft())
    return outputs


def _output(cells: Cells, column: str) -> str:
    value: Any = cells.get(column)
    if cell_text(cells.get("tie")).lower() in ("true", "1") and column == "choice":
        return " ".join(map(str, _tied(cells))) or cell_text(value)
    if isinstance(value, list):
        value = value[0] if value else ""
    return cell_text(value.get("text") if isinstance(value, dict) else value)


def _tied(cells: Cells) -> list[int]:
    try:
        if "endings" in cells:
            scores = [float(ending["score"]) for ending in cells["endings"]]
        else:
            scores = [float(value) for name, value in cells.items() if name.startswith("score_") and value != ""]
    except (KeyError, TypeError, ValueError):
        return []
    return [number for number, score in enumerate(scores, start=1) if score == max(scores)]
