"""The split of ROCStories that the story-ending papers use (Guan, Wang and Huang 2019)."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from storyend.errors import StoryEndError
from storyend.files.columns import Header
from storyend.files.reading import Reading
from storyend.files.sinks import open_sink
from storyend.records import Story
from storyend.storage.atomic import make_folder
from storyend.storage.checkpoint import BUNDLED
from storyend.storage.opening import FileName
from storyend.text.stories import text_key

log = logging.getLogger(__name__)

HELD_OUT = ("validation", "test")
COLUMNS = ("storyid", "storytitle", "sentence1", "sentence2", "sentence3", "sentence4", "sentence5")

_Row = list[object]  # a story's cells, in the order of `COLUMNS`


def standard_keys(part: str) -> list[str]:
    """The `whole_key` of each story of a standard set, in order. `part` is a name such as `test` or `cloze-test`."""
    return (BUNDLED / "split" / f"{part}.txt").read_text(encoding="ascii").split()


def whole_key(story: Story) -> str:
    """A hash of the story together with its ending, or with its candidate endings."""
    endings = story.candidates or (str(story.ending),)
    return text_key(" ".join([str(story), *endings])).hex()


def write_split(readings: Sequence[Reading], out: FileName) -> dict[str, int]:
    """Splits the stories of `readings` into train.csv, validation.csv and test.csv in the folder `out`.

    Returns the number of stories in each.
    """
    parts = _split(_read_rows(readings))
    inputs = [reading.source.path for reading in readings]
    make_folder(out)
    with ExitStack() as stack:
        # All three are opened first, so that none is written if one is refused.
        sinks = {}
        for part in parts:
            sinks[part] = stack.enter_context(open_sink(Path(out, f"{part}.csv"), "csv", ["csv"], inputs))
        for part, sink in sinks.items():
            sink.write_table(COLUMNS, parts[part], marked=False)
    return {part: len(rows) for part, rows in parts.items()}


def _read_rows(readings: Sequence[Reading]) -> dict[tuple[str, str], _Row]:
    """The rows by content key and id, so that a story that is in two files is taken once."""
    rows: dict[tuple[str, str], _Row] = {}
    for reading in readings:
        if reading.layout != "rocstories":
            raise StoryEndError(f"{reading.name} lacks sentence1 to sentence5. Name the official ROCStories downloads.")
        title_column = Header(reading.table.columns).find("storytitle", "title")
        for story in reading:
            if isinstance(story, Story):
                title = story.cells.get(title_column) if title_column else None
                sentences = [story.cells[name] for name in reading.columns.sentences]
                rows.setdefault((whole_key(story), story.id), [story.id, title, *sentences])
    return rows


def _split(rows: Mapping[tuple[str, str], _Row]) -> dict[str, list[_Row]]:
    first_row_by_key: dict[str, _Row] = {}
    for (key, _), row in rows.items():
        first_row_by_key.setdefault(key, row)

    held_out_parts = {}
    held_out_keys = set()
    for part in HELD_OUT:
        keys = standard_keys(part)
        held_out_keys.update(keys)
        held_out_parts[part] = [first_row_by_key[key] for key in keys if key in first_row_by_key]
        missing_count = len(keys) - len(held_out_parts[part])
        if missing_count:
            log.warning(
                "%d of the %d standard %s stories are missing, so scores on %s.csv will not be comparable with "
                "published ones. Give both the 2016 and the 2017 download.",
                missing_count,
                len(keys),
                part,
                part,
            )
    train_rows = [row for (key, _), row in rows.items() if key not in held_out_keys]
    return {"train": train_rows, **held_out_parts}
