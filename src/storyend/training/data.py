"""The records that a run is trained and validated on."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from storyend.errors import StoryEndError
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.models.base import Model
from storyend.records import BadRow, Record, Story
from storyend.storage.opening import FileName

log = logging.getLogger(__name__)

_CONTENTS = {
    "stories": "stories with one ending each",
    "cloze": "stories with endings to choose between, and labels",
    "nli": "labelled sentence pairs",
    "treebank": "a CoNLL-U treebank",
}
_MAX_HELD_OUT = 2000


def read_records(files: Sequence[FileName], options: ReadOptions, architecture: type[Model]) -> list[Record]:
    """Reads the records of `files`, which must hold the kind of data that `architecture` needs. Drops bad rows."""
    wanted = architecture.learns_from
    records: list[Record] = []
    for file in files:
        reading = Reading(file, options, references=True)
        usable_as_stories = wanted == "stories" and reading.holds == "cloze"  # with their right endings
        if reading.holds != wanted and not usable_as_stories:
            raise StoryEndError(
                f"{reading.name} holds {_CONTENTS[reading.holds]}, and this architecture learns from "
                f"{_CONTENTS[wanted]}. Name such a file."
            )
        records += [_for_training(record, architecture) for record in reading if not isinstance(record, BadRow)]
    if not records:
        raise StoryEndError("every row was skipped, so nothing is left to train on. Mend the rows named above.")
    return records


def _for_training(record: Record, architecture: type[Model]) -> Record:
    if not isinstance(record, Story):
        return record
    cells = {name: record.cells[name] for name in architecture.extra_columns if name in record.cells}
    if architecture.learns_from == "stories":
        ending = record.candidates[record.label - 1] if record.label else record.ending
        return Story(record.sentences, ending=ending, cells=cells)
    if len(record.candidates) < 2:
        raise StoryEndError(f"story {record.id} has one ending. A judge needs a wrong one too: add it.")
    return replace(record, id="", cells=cells)


def hold_out(records: Sequence[Record], share: float, seed: int) -> tuple[list[Record], list[Record]]:
    """Splits `records` into training and validation data. The latter is a random `share`, chosen by `seed`."""
    if len(records) < 2:
        raise StoryEndError("one record is too few to hold any out. Give more, or pass --validation FILE.")
    wanted_count = max(1, round(share * len(records)))
    count = min(wanted_count, _MAX_HELD_OUT, len(records) - 1)
    held_out = set(Random(seed).sample(range(len(records)), count))
    log.info("holding out %d of %d for validation", count, len(records))
    training = [record for index, record in enumerate(records) if index not in held_out]
    validation = [records[index] for index in sorted(held_out)]
    return training, validation


def mean_words(records: Sequence[Record]) -> int | None:
    """The mean length of the training stories, which lets a model warn about much longer ones."""
    lengths = [len(str(record).split()) for record in records if isinstance(record, Story)]
    return round(sum(lengths) / len(lengths)) if lengths else None
