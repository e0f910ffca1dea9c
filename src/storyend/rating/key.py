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


class Item(BaseModel):
    rater: int
    story: int
    systems: list[str]


class Key(BaseModel):
    format: int = FORMAT
    systems: list[str]
    ids: list[str]
    items: dict[str, Item]


class Line(NamedTuple):
    code: str
    story: str
    ending: str


def deal(
    stories: Sequence[Story], outputs: Mapping[str, Sequence[str]], raters: int, seed: int
) -> tuple[Key, list[list[Line]]]:
    """Each rater gets the stories, and each story's endings, in an order of their own.

    An ending that two systems share is rated once, so that chance cannot tell them apart.
    """
    # The letter keeps a spreadsheet from reading a code as a number or a date.
    batch = "s" + text_key(repr((stories, outputs, seed))).hex()[:4]
    key, sheets = Key(systems=list(outputs), ids=[story.id for story in stories], items={}), []
    for rater in range(1, raters + 1):
        chance, lines = Random(f"{seed} {rater}"), list[Line]()
        for place in chance.sample(range(len(stories)), len(stories)):
            authors: dict[str, list[str]] = {}
            for system, endings in outputs.items():
                authors.setdefault(endings[place], []).append(system)
            for ending in chance.sample(sorted(authors), len(authors)):
                code = f"{batch}-{rater}-{len(lines) + 1}"
                key.items[code] = Item(rater=rater, story=place, systems=authors[ending])
                lines.append(Line(code, str(stories[place]), ending))
        sheets.append(lines)
    return key, sheets


def read_key(file: FileName) -> Key:
    source = Source(file)
    try:
        key = Key.model_validate(json.loads("".join(source.lines())))
    except (ValidationError, ValueError) as error:
        raise StoryEndError(f"{source.name} is no key. Name the {KEY} that `storyend rate sheet` wrote.") from error
    if key.format > FORMAT:
        raise StoryEndError(f"{source.name} has format {key.format}, and this storyend reads {FORMAT}. Upgrade it.")
    return key
