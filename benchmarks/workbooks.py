"""How the time to read a workbook, and give it back with endings, grows with ten times as many rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

from xlsxwriter import Workbook

import storyend
from benchmarks import limits
from benchmarks.common import STORY, Result, at_most, median_seconds


def run(scratch: Path) -> Iterator[Result]:
    # The small one is written ten times in a row, so that both timings are as long, and as open to a pause.
    tasks = [_task(scratch, 5_000, repeats=10), _task(scratch, 50_000, repeats=1)]
    ten_small_seconds, many_seconds = median_seconds(tasks, rounds=3)
    few_seconds = ten_small_seconds / 10
    yield Result("a workbook of 50,000 rows, seconds without a model", f"{many_seconds:.1f}")
    growth = many_seconds / few_seconds
    yield at_most("a workbook of 50,000 rows, time vs 5,000", growth, limits.MAX_WORKBOOK_TIME_GROWTH)


def _task(scratch: Path, rows: int, repeats: int) -> Callable[[], None]:
    file = scratch / f"{rows}.xlsx"
    _save_class_list(file, rows)

    def write() -> None:
        for _ in range(repeats):
            storyend.write_file(file, output=scratch / "endings.xlsx", model=_fixed_ending)

    return write


def _fixed_ending(story: storyend.Story) -> str:
    """Stands in for a model, whose time would hide the file's."""
    return "She had to start again."


def _save_class_list(file: Path, rows: int) -> None:
    with Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "pupil", "story", "length"])
        for row in range(1, rows + 1):
            sheet.write_row(row, 0, [row, f"Pupil {row}", f"It was day {row}. {STORY}", f"=LEN(C{row + 1})"])
