"""Recognises a table's layout from the names of its columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from storyend.errors import StoryEndError
from storyend.files.options import ReadOptions
from storyend.files.rows import column_key

IDS = ("id", "storyid", "inputstoryid", "pairid")
_LABELS = ("answerrightending", "goldlabel", "label")


@dataclass(frozen=True)
class Columns:
    """The column that holds each part of a record. For NLI, `sentences` are premise and hypothesis."""

    layout: str
    story: str | None = None
    sentences: Sequence[str] = ()
    ending: str | None = None
    candidates: Sequence[str] = ()
    label: str | None = None
    id: str | None = None


class Header:
    def __init__(self, names: Sequence[str]) -> None:
        self.names: dict[str, list[str]] = {}
        for name in names:
            self.names.setdefault(column_key(name), []).append(name)

    def find(self, *wanted: str | None) -> str | None:
        """The first of the wanted columns that is there."""
        for key in (column_key(name) for name in wanted if name):
            if len(self.names.get(key, ())) > 1:
                raise StoryEndError(f"two columns are named {self.names[key][0]}. Rename one of them.")
            if key in self.names:
                return self.names[key][0]
        return None

    def series(self, *stems: str) -> list[str]:
        """`sentence1`, `sentence2` and so on, for the first stem that has a number 1."""
        for stem in stems:
            numbers = sorted(int(m[1]) for key in self.names if (m := re.fullmatch(rf"{stem}([1-9]\d{{0,3}})", key)))
            if numbers[:1] == [1]:
                gap = next((k for k, number in enumerate(numbers, start=1) if k != number), None)
                if gap:
                    raise StoryEndError(f"it has {stem}{numbers[-1]} but no {stem}{gap}. Add or rename a column.")
                return [self.find(f"{stem}{number}") or "" for number in numbers]
        return []

    def chosen(self, flag: str, named: str | None, *usual: str) -> str | None:
        if named is not None and self.find(named) is None:
            found = ", ".join(names[0] for names in self.names.values() if names[0])
            raise StoryEndError(f"it has no column {named}. Pass {flag} with one of: {found}.")
        return self.find(named, *usual)


def could_be_header(names: Sequence[str], options: ReadOptions) -> bool:
    keys = set(map(column_key, names))
    if options.story_column is not None:
        return column_key(options.story_column) in keys
    # A line of prose may well hold ", story," but no header ends a sentence.
    prose = names[-1].endswith((".", "!")) and len(names[-1].split()) > 3 if names else False
    return not prose and bool(keys & {"story", "sentence1", "inputsentence1", "premise"})


def recognise(names: Sequence[str], options: ReadOptions) -> Columns:
    header = Header(names)
    id_column = header.chosen("--id-column", options.id_column, *IDS)
    label = header.find(*_LABELS)
    ending = header.chosen("--ending-column", options.ending_column, "ending")
    candidates = header.series("randomfifthsentencequiz", "sentencequiz", "ending")
    if not candidates and (listed := header.find("endings")):
        candidates = [listed]
    if options.ending_column is not None:
        candidates = []
    sentences = [] if options.story_column or options.layout == "table" else header.series("inputsentence", "sentence")

    pair = [name for name in (header.find("premise"), header.find("hypothesis")) if name] or sentences
    could_be_nli = len(pair) == 2 and not (candidates or ending or options.story_column)
    if could_be_nli and options.layout in (None, "nli") and (label or options.layout or pair != sentences):
        return Columns("nli", sentences=pair, label=label, id=id_column)

    story = None if sentences else header.chosen("--story-column", options.story_column, "story")
    if not (story or sentences):
        raise StoryEndError("it has a premise but no hypothesis. Add that column, or pass --story-column.")
    layout = "table" if story else "cloze" if candidates else "sentences"
    if layout == "sentences" and len(sentences) == 5 and not ending and options.layout != "sentences":
        layout = "rocstories"
    if options.layout not in (None, layout):
        raise StoryEndError(f"its columns are not those of --layout {options.layout}. Leave that flag out.")
    return Columns(layout, story, sentences, ending, candidates, label if candidates else None, id_column)
