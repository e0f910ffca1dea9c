"""The stored record of each finished row, and its endings or choices. storyend ships those of its own runs."""

from __future__ import annotations

import lzma
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from storyend.errors import StoryEndError
from storyend.evaluation.standard_split import standard_keys, whole_key
from storyend.papers.recipes import Recipe
from storyend.records import Story
from storyend.storage import checkpoint
from storyend.storage.atomic import make_folder, replacing, write_json
from storyend.storage.journal import Journal, open_journal

Record = dict[str, Any]  # a JSON object, whose keys depend on the kind of row
SHIPPED = Path(__file__).with_name("records")  # at the cpu budget
SHIPPED_LONG = SHIPPED / "long"


class _TestSet(NamedTuple):
    """A standard test set: the table whose rows were run on it, its part of the split, and its name in messages."""

    table: str
    part: str
    name: str


_TEST_SETS = {
    "stories": _TestSet("writers", "test", "ROCStories test set"),
    "cloze": _TestSet("judges", "cloze-test", "2016 test set"),
}


class EndingLoss(NamedTuple):
    """A validation ending's negative log-probability, and its length."""

    nats: float
    tokens: int


class Results:
    """The records and outputs in `folder`, by the row's name and the seed."""

    def __init__(self, folder: Path = SHIPPED) -> None:
        self.folder = folder

    def record(self, row: str, seed: int = 0) -> Record | None:
        """The row's record, or `None` if it is not finished."""
        name = f"{_file_stem(row, seed)}.json"
        if not (self.folder / name).exists():
            return None
        record: Record = checkpoint.read_json(self.folder, name)
        return record

    def seeds(self, row: str) -> list[Record]:
        """The row's records for the seeds 0, 1, 2 and so on, as far as they are finished."""
        records: list[Record] = []
        while record := self.record(row, seed=len(records)):
            records.append(record)
        return records

    def has_outputs(self, row: str) -> bool:
        """Whether the row's outputs are stored. Those that other authors published are not shipped."""
        return (self.folder / f"{row}.txt.xz").exists()

    def outputs(self, row: str) -> list[str]:
        """The first seed's output for each test item."""
        return self._read_lines(f"{row}.txt.xz")

    def losses(self, row: str) -> list[EndingLoss]:
        """The first seed's loss on each validation ending. Only a word-level writer has any."""
        name = f"{row}.losses.xz"
        if not (self.folder / name).exists():
            return []
        with checkpoint.reading(self.folder, name):
            return [EndingLoss(float(nats), int(tokens)) for nats, tokens in map(str.split, self._read_lines(name))]

    def save(self, record: Record, outputs: Sequence[str] | None = None, losses: Sequence[EndingLoss] = ()) -> None:
        """Stores `record` under its row and seed, with its `outputs` and `losses` if they are given."""
        stem = _file_stem(record["row"], record["seed"])
        make_folder(self.folder)
        if outputs is not None:
            self._write_lines(f"{stem}.txt.xz", outputs)
        if losses:
            self._write_lines(f"{stem}.losses.xz", [f"{nats:.3f} {tokens}" for nats, tokens in losses])
        # The record is written last, because it is what marks the row as finished.
        write_json(self.folder / f"{stem}.json", record)

    def journal(self, described: Record) -> AbstractContextManager[Journal]:
        """Keeps the outputs of the row that is `described` until it is saved, since a large model takes hours."""
        stem = _file_stem(described["row"], described["seed"])
        return open_journal(make_folder(self.folder) / f"{stem}.json", described, resume="always")

    def _read_lines(self, name: str) -> list[str]:
        with checkpoint.reading(self.folder, name):
            text = lzma.decompress((self.folder / name).read_bytes()).decode()
        return text.split("\n")[:-1]

    def _write_lines(self, name: str, lines: Sequence[str]) -> None:
        text = "".join(f"{line}\n" for line in lines)
        with replacing(self.folder / name) as draft:
            draft.write_bytes(lzma.compress(text.encode()))


def _file_stem(row: str, seed: int) -> str:
    return f"{row}.seed-{seed}" if seed else row


def baselines(stories: Sequence[Story], task: str) -> dict[str, list[str]]:
    """Each shipped row's outputs for `stories`, which may be any of the standard test set, in any order.

    `task` is `stories` or `cloze`. A row that was run on a part of the test set is left out unless it has them all.
    """
    if task not in _TEST_SETS:
        raise StoryEndError("there are baselines for endings and for cloze items only. Leave --baselines out.")
    test_set = _TEST_SETS[task]
    index_by_key = {key: index for index, key in enumerate(standard_keys(test_set.part))}
    keys = [whole_key(story) for story in stories]
    unknown_keys = [key for key in keys if key not in index_by_key]
    if unknown_keys:
        raise StoryEndError(
            f"--baselines has outputs for the standard {test_set.name}, and {len(unknown_keys)} of these {len(keys)} "
            "items are not in it. Score on that set, which `storyend split` makes from the official downloads."
        )

    indices = [index_by_key[key] for key in keys]
    outputs_by_row = {}
    for name, outputs in _shipped_outputs(test_set.table).items():
        if all(index < len(outputs) for index in indices):
            outputs_by_row[name] = [outputs[index] for index in indices]
    return outputs_by_row


def _shipped_outputs(main_table: str) -> dict[str, list[str]]:
    """Those of the rows of `main_table` at both budgets, and of any further rows on a part of its test set."""
    recipe = Recipe()
    sources = [(main_table, Results(), ""), (main_table, Results(SHIPPED_LONG), "-long")]
    for name, table in recipe.tables.items():
        if table.first and table.task == recipe.tables[main_table].task:
            sources.append((name, Results(table.results_folder(SHIPPED)), ""))

    outputs_by_row: dict[str, list[str]] = {}
    for name, results, suffix in sources:
        for row in filter(results.has_outputs, recipe.rows_of(name)):
            outputs_by_row.setdefault(row + suffix, results.outputs(row))
    return outputs_by_row
