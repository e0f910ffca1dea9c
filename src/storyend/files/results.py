"""Results as tables: the input's columns, then storyend's own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from storyend.files.columns import IDS
from storyend.files.rows import column_key
from storyend.files.sinks import Sink
from storyend.records import BadRow, Choice, Written

RESULT_FORMATS = ("text", "jsonl", "json", "csv", "tsv", "xlsx")


@dataclass(frozen=True)
class Shape:
    """The input's columns, and whether any of its rows may have been skipped."""

    columns: Sequence[str] = ("story",)
    skips: bool = False


def save_written(sink: Sink, results: Iterable[Written | BadRow], shape: Shape, n: int) -> None:
    suffixes = ["", *(f"_{number}" for number in range(2, n + 1))]

    def added(result: Written) -> list[Any]:
        cells = [cell for ending in result.endings for cell in (ending.text, ending.score)]
        return cells + [None] * (2 * n - len(cells))

    _save(
        sink,
        results,
        shape,
        [f"{name}{suffix}" for suffix in suffixes for name in ("generated_ending", "score")],
        added,
    )


def save_choices(sink: Sink, results: Iterable[Choice | BadRow], shape: Shape, most: int) -> None:
    names = [f"{name}_{number}" for number in range(1, most + 1) for name in ("score", "probability")]

    def added(result: Choice) -> list[Any]:
        cells = [cell for ending in result.endings for cell in (ending.score, ending.probability)]
        return [result.choice, result.best.text, result.tie, *cells, *[None] * (2 * most - len(cells))]

    _save(sink, results, shape, ["choice", "chosen_ending", "tie", *names], added)


def with_added(columns: Sequence[str], added: Iterable[str]) -> list[str]:
    """An added column never replaces one of the input's."""
    names = list(columns)
    for name in added:
        free = name
        while column_key(free) in map(column_key, names):
            free += "_new"
        names.append(free)
    return names


def _save(
    sink: Sink, results: Iterable[Any], shape: Shape, names: Sequence[str], added: Callable[[Any], list[Any]]
) -> None:
    if sink.format in ("json", "jsonl"):
        sink.write_objects(result.to_dict() for result in results)
        return
    adds_id = not any(column_key(name) in IDS for name in shape.columns)

    def row(result: Any) -> list[Any]:
        if isinstance(result, BadRow):
            cells, own = result.cells, [*[None] * len(names), None, result.error]
        else:
            cells = result.story.cells or {"story": str(result.story)}
            own = [*added(result), result.warnings, *[None] * shape.skips]
        return [*(cells.get(name) for name in shape.columns), *[result.id] * adds_id, *own]

    own_names = [*["id"] * adds_id, *names, "warnings", *["error"] * shape.skips]
    sink.write_table(with_added(shape.columns, own_names), map(row, results))
