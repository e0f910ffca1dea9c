"""The key to a set of rating sheets: which systems wrote each row's ending. Raters never see it."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from storyend.errors import StoryEndError
from storyend.records import Story
from storyend.storage.opening import FileName, Source
from storyend.text.stories import text_key

FORMAT = 1
KEY = "key.json"
QUESTIONS = ("grammar", "logic")


class KeyItem(BaseModel):
    """One row of one sheet: the rater's number (from 1), the story's index (from 0), and who wrote the ending."""

    rater: int
    story: int
    systems: list[str]


class Key(BaseModel):
    """The contents of key.json. `ids` are the stories' ids, and `items` are the sheets' rows by their codes."""

    format: int = FORMAT
    systems: list[str]
    ids: list[str]
    items: dict[str, KeyItem]


class SheetRow(NamedTuple):
    """What a rater sees of one item."""

    code: str
    story: str
    ending: str


def deal(
    stories: Sequence[Story], outputs: Mapping[str, Sequence[str]], raters: int, seed: int
) -> tuple[Key, list[list[SheetRow]]]:
    """The key, and the rows of a sheet for each of `raters`. `outputs` has each system's endings for `stories`.

    Each rater gets the stories, and each story's endings, in a different order, which `seed` decides. An ending that
    two systems share is rated once, so that both get the same rating for it.
    """
    # The letter keeps a spreadsheet from reading a code as a number or a date.
    code_prefix = "s" + text_key(repr((stories, outputs, seed))).hex()[:4]
    key = Key(systems=list(outputs), ids=[story.id for story in stories], items={})
    sheets = []
    for rater in range(1, raters + 1):
        rng = Random(f"{seed} {rater}")
        rows: list[SheetRow] = []
        for story_index in rng.sample(range(len(stories)), len(stories)):
            systems_by_ending: dict[str, list[str]] = {}
            for system, endings in outputs.items():
                systems_by_ending.setdefault(endings[story_index], []).append(system)
            for ending in rng.sample(sorted(systems_by_ending), len(systems_by_ending)):
                code = f"{code_prefix}-{rater}-{len(rows) + 1}"
                key.items[code] = KeyItem(rater=rater, story=story_index, systems=systems_by_ending[ending])
                rows.append(SheetRow(code, str(stories[story_index]), ending))
        sheets.append(rows)
    return key, sheets


def read_key(file: FileName) -> Key:
    """The key that is stored in `file`."""
    source = Source(file)
    try:
        key = Key.model_validate(json.loads("".join(source.lines())))
    except (ValidationError, ValueError) as error:
        raise StoryEndError(f"{source.name} is not a key. Name the {KEY} that `storyend rate sheet` wrote.") from error
    if key.format > FORMAT:
        raise StoryEndError(f"{source.name} has format {key.format}, and this storyend reads {FORMAT}. Upgrade it.")
    return key
