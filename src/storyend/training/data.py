"""The records that a run learns from and validates on."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from storyend.errors import StoryEndError
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.models.base import Data
from storyend.records import BadRow, Record, Story
from storyend.storage.opening import FileName

log = logging.getLogger(__name__)

_CONTENTS = {
    "stories": "stories with one ending each",
    "cloze": "stories with endings to choose between, and labels",
    "nli": "labelled sentence pairs",
    "treebank": "a CoNLL-U treebank",
}
_MOST_HELD_OUT = 2000


def read_records(files: Sequence[FileName], options: ReadOptions, wanted: Data) -> list[Record]:
    records: list[Record] = []
    for file in files:
        reading = Reading(file, options, references=True)
        if reading.holds != wanted and (wanted, reading.holds) != ("stories", "cloze"):
            raise StoryEndError(
                f"{reading.name} holds {_CONTENTS[reading.holds]}, and this architecture learns from "
                f"{_CONTENTS[wanted]}. Name such a file."
            )
        records += [_for_training(record, wanted) for record in reading if not isinstance(record, BadRow)]
    if not records:
        raise StoryEndError("every row was skipped, so nothing is left to train on. Mend the rows named above.")
    return records


def _for_training(record: Record, wanted: Data) -> Record:
    if not isinstance(record, Story):
        return record
    if wanted == "stories":
        ending = record.candidates[record.label - 1] if record.label else record.ending
        return Story(record.sentences, ending=ending)
    if len(record.candidates) < 2:
        raise StoryEndError(f"story {record.id} has one ending. A judge needs a wrong one too: add it.")
    return replace(record, id="", cells={})


def hold_out(records: Sequence[Record], share: float, seed: int) -> tuple[list[Record], list[Record]]:
    if len(records) < 2:
        raise StoryEndError("one record is too few to hold any out. Give more, or pass --validation FILE.")
    count = min(max(1, round(share * len(records))), _MOST_HELD_OUT, len(records) - 1)
    held = set(Random(seed).sample(range(len(records)), count))
    log.info("holding out %d of %d for validation", count, len(records))
    kept = [record for index, record in enumerate(records) if index not in held]
    return kept, [records[index] for index in sorted(held)]


def mean_words(records: Sequence[Record]) -> int | None:
    """How long the stories are that a model learns from, so that it can warn of far longer ones."""
    lengths = [len(str(record).split()) for record in records if isinstance(record, Story)]
    return round(sum(lengths) / len(lengths)) if lengths else None
