"""The record of a finished row, and its endings or choices. storyend ships those of its own runs."""

from __future__ import annotations

import lzma
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from storyend.errors import StoryEndError
from storyend.evaluation.standard_split import standard_keys, whole_key
from storyend.papers.recipes import Recipe
from storyend.records import Story
from storyend.storage import checkpoint
from storyend.storage.atomic import make_folder, replacing, write_json

Record = dict[str, Any]
SHIPPED = Path(__file__).with_name("records")
_STANDARD = {"stories": ("writers", "test", "ROCStories test set"), "cloze": ("judges", "cloze-test", "2016 test set")}


class Results:
    def __init__(self, folder: Path = SHIPPED) -> None:
        self.folder = folder

    def record(self, row: str, seed: int = 0) -> Record | None:
        name = f"{_stem(row, seed)}.json"
        return checkpoint.read_json(self.folder, name) if (self.folder / name).exists() else None

    def seeds(self, row: str) -> list[Record]:
        records: list[Record] = []
        while record := self.record(row, len(records)):
            records.append(record)
        return records

    def has_outputs(self, row: str) -> bool:
        return (self.folder / f"{row}.txt.xz").exists()

    def outputs(self, row: str, seed: int = 0) -> list[str]:
        name = f"{_stem(row, seed)}.txt.xz"
        with checkpoint.reading(self.folder, name):
            return lzma.decompress((self.folder / name).read_bytes()).decode().split("\n")[:-1]

    def save(self, record: Record, outputs: Sequence[str] | None = None) -> None:
        """The record comes last: it is what marks the row as finished."""
        stem = _stem(record["row"], record["seed"])
        make_folder(self.folder)
        if outputs is not None:
            with replacing(self.folder / f"{stem}.txt.xz") as draft:
                draft.write_bytes(lzma.compress("".join(f"{line}\n" for line in outputs).encode()))
        write_json(self.folder / f"{stem}.json", record)


def _stem(row: str, seed: int) -> str:
    return f"{row}.seed-{seed}" if seed else row


def baselines(stories: Sequence[Story], task: str) -> dict[str, list[str]]:
    """The shipped outputs for these stories, which may be any of the standard test set, in any order."""
    if task not in _STANDARD:
        raise StoryEndError("there are baselines for endings and for cloze items only. Leave --baselines out.")
    table, part, name = _STANDARD[task]
    places = {key: place for place, key in enumerate(standard_keys(part))}
    keys = list(map(whole_key, stories))
    if strangers := sum(key not in places for key in keys):
        raise StoryEndError(
            f"--baselines has outputs for the standard {name}, and {strangers} of these {len(keys)} items are not "
            "in it. Score on that set, which `storyend split` makes of the official downloads."
        )
    shipped = Results()
    outputs = {row: shipped.outputs(row) for row in Recipe().rows_of(table) if shipped.has_outputs(row)}
    return {row: [lines[places[key]] for key in keys] for row, lines in outputs.items()}
