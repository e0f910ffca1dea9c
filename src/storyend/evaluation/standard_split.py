"""The split of ROCStories that the story-ending papers use (Guan, Wang and Huang 2019)."""

from __future__ import annotations

import logging
from collections.abc import Sequence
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
COLUMNS = ("storyid", "storytitle", *(f"sentence{number}" for number in range(1, 6)))


def standard_keys(part: str) -> list[str]:
    return (BUNDLED / "split" / f"{part}.txt").read_text(encoding="ascii").split()


def whole_key(story: Story) -> str:
    return text_key(" ".join([str(story), *(story.candidates or [str(story.ending)])])).hex()


def write_split(readings: Sequence[Reading], out: FileName) -> dict[str, int]:
    """Writes train.csv, validation.csv and test.csv, and returns how many stories each got."""
    rows: dict[tuple[str, str], list[object]] = {}
    for reading in readings:
        if reading.layout != "rocstories":
            raise StoryEndError(f"{reading.name} lacks sentence1 to sentence5. Name the official ROCStories downloads.")
        title = Header(reading.table.columns).find("storytitle", "title")
        for story in (story for story in reading if isinstance(story, Story)):
            sentences = [story.cells[name] for name in reading.columns.sentences]
            rows.setdefault((whole_key(story), story.id), [story.id, title and story.cells.get(title), *sentences])
    by_key = {key: row for (key, _), row in reversed(rows.items())}
    keys = {part: standard_keys(part) for part in HELD_OUT}
    held = {key for part in keys.values() for key in part}
    parts = {"train": [row for (key, _), row in rows.items() if key not in held]}
    for part, wanted in keys.items():
        parts[part] = [by_key[key] for key in wanted if key in by_key]
        if missing := len(wanted) - len(parts[part]):
            log.warning(
                "%d of the %d standard %s stories are missing, so scores on %s.csv will not compare with published "
                "ones. Give both the 2016 and the 2017 download.",
                *(missing, len(wanted), part, part),
            )
    inputs = [reading.source.path for reading in readings]
    make_folder(out)
    with ExitStack() as stack:
        sinks = {
            part: stack.enter_context(open_sink(Path(out, f"{part}.csv"), "csv", ["csv"], inputs)) for part in parts
        }
        for part, sink in sinks.items():
            sink.write_table(COLUMNS, parts[part], marked=False)
    return {part: len(stories) for part, stories in parts.items()}
