"""Triples of common sense, in the forms that ConceptNet and ATOMIC are passed round in."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator

from storyend.errors import StoryEndError
from storyend.files.cells import unquoted
from storyend.storage.opening import FileName, Source
from storyend.text.cleaning import clean

_RELATION = re.compile(r"/r/([\w/]+)|([xo][A-Z][a-z]+|(?:[A-Z][a-z]*)*[A-Z][a-z]+A?)")
_COLUMNS = {"head", "subject", "event", "relation", "predicate", "tail", "object", "inference", "weight"}


def _files(value: object) -> object:
    if isinstance(value, str):
        return [value] if os.path.exists(value) else [name.strip() for name in value.strip("[]").split(",")]
    return (
        [os.fspath(name) if isinstance(name, os.PathLike) else name for name in value]
        if isinstance(value, list)
        else value
    )


Files = Annotated[list[str], BeforeValidator(_files)]


class Triple(NamedTuple):
    head: str
    relation: str
    tail: str


def read_triples(files: Iterable[FileName]) -> list[Triple]:
    triples: list[Triple] = []
    for file in files:
        source = Source(file)
        in_file = list(triples_in(source))
        if not in_file:
            raise StoryEndError(f"{source.name} holds no triple. Name a file with one on each line.")
        triples += in_file
    return triples


def triples_in(source: Source) -> Iterator[Triple]:
    """A line is `head relation tail` or `relation head tail`. ATOMIC's `none` is no inference, and is left out."""
    for number, line in enumerate(source.lines(), start=1):
        if not line.strip():
            continue
        # Not a CSV reader, which would join lines: ATOMIC has quotes that never close.
        cells = [unquoted(clean(cell)) for cell in (line.split("\t") if "\t" in line else line.split())]
        if number == 1 and {cell.lower() for cell in cells} <= _COLUMNS:
            continue
        if len(cells) == 4 and re.fullmatch(r"[\d.]*", cells[3]):  # ConceptNet's weight
            cells.pop()
        triple = _triple(cells) if len(cells) == 3 else None
        if triple is None:
            raise StoryEndError(
                f"{source.name}, line {number}: it is no triple. Give `head /r/Relation tail`, "
                "or with tabs between them a relation, a head and a tail, or an event, a relation and an inference."
            )
        if triple.tail.lower() not in ("", "none"):
            yield triple


def _triple(cells: list[str]) -> Triple | None:
    first, second, tail = cells
    # ATOMIC's events may be one capitalised word, and ConceptNet's heads are in lower case, so the middle goes first.
    for head, relation in ((first, second), (second, first)):
        match = _RELATION.fullmatch(relation)
        if match and head and (tail or relation[0] in "xo"):
            return Triple(head.replace("_", " "), match[1] or match[2], tail.replace("_", " "))
    return None
