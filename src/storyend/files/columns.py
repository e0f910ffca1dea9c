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
_STORY_KEYS = frozenset(["story", "sentence1", "inputsentence1", "premise"])


@dataclass(frozen=True)
class Columns:
    """The columns that hold each part of a record.

    `story` are columns of running text, which are joined. `sentences` hold one sentence each, or for NLI the premise
    and the hypothesis. `first_label` is the label that stands for the first of the `candidates`. `other_endings`
    hold further references.
    """

    layout: str
    story: Sequence[str] = ()
    sentences: Sequence[str] = ()
    ending: str | None = None
    candidates: Sequence[str] = ()
    label: str | None = None
    id: str | None = None
    first_label: int = 1
    other_endings: Sequence[str] = ()

    @property
    def texts(self) -> list[str]:
        """Every column whose text is read."""
        ending = [self.ending] if self.ending else []
        return [*self.story, *self.sentences, *ending, *self.other_endings, *self.candidates]


class Header:
    """Finds columns by name, whatever their case or spacing."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names: dict[str, list[str]] = {}
        for name in names:
            self.names.setdefault(column_key(name), []).append(name)

    def find(self, *wanted: str | None) -> str | None:
        """The first of the wanted columns that is there."""
        for name in filter(None, wanted):
            matches = self.names.get(column_key(name), [])
            if len(matches) > 1:
                raise StoryEndError(f"two columns are named {matches[0]}. Rename one of them.")
            if matches:
                return matches[0]
        return None

    def series(self, *stems: str) -> list[str]:
        """`sentence1`, `sentence2` and so on, for the first stem that has a number 1. A number 0 comes before it."""
        for stem in stems:
            matches = [re.fullmatch(rf"{stem}(0|[1-9]\d{{0,3}})", key) for key in self.names]
            numbers = sorted(int(match[1]) for match in matches if match)
            if 1 not in numbers:
                continue
            for expected, number in enumerate(numbers, start=numbers[0]):
                if number != expected:
                    raise StoryEndError(f"it has {stem}{numbers[-1]} but no {stem}{expected}. Add or rename a column.")
            return [self.require("", f"{stem}{number}") for number in numbers]
        return []

    def require(self, flag: str, name: str) -> str:
        """The column that a user named with `flag`."""
        column = self.find(name)
        if column is None:
            names = ", ".join(names[0] for names in self.names.values() if names[0].strip())
            raise StoryEndError(f"it has no column {name}. Pass {flag} with one of: {names}.")
        return column

    def chosen(self, flag: str, named: str | None, *usual: str) -> str | None:
        """The column that a user named with `flag`, or else the first of the usual ones."""
        return self.find(*usual) if named is None else self.require(flag, named)


def could_be_header(names: Sequence[str], options: ReadOptions) -> bool:
    wanted_keys = set(map(column_key, options.story_columns)) or _STORY_KEYS
    return any(column_key(name) in wanted_keys for name in names)


def recognise(names: Sequence[str], options: ReadOptions, *, stories_only: bool = False) -> Columns:
    """With `stories_only`, a fault in the columns of endings and labels is no error."""
    header = Header(names)
    id_column = header.chosen("--id-column", options.id_column, *IDS)
    try:
        ending, candidates, label = _answer_columns(header, options)
    except StoryEndError:
        if not stories_only or options.ending_column:
            raise
        ending, candidates, label = None, [], None

    story = [header.require("--story-column", name) for name in options.story_columns]
    sentences = []
    if not story and options.layout != "table":
        sentences = header.series("inputsentence", "sentence")

    named_pair = [name for name in (header.find("premise"), header.find("hypothesis")) if name]
    pair = named_pair or sentences
    could_be_nli = len(pair) == 2 and not (candidates or ending or story)
    if could_be_nli and (options.layout == "nli" or (options.layout is None and (label or named_pair))):
        return Columns("nli", sentences=pair, label=label, id=id_column)

    if not story and not sentences:
        story_column = header.find("story")
        if story_column is None:
            raise StoryEndError(
                "it has a premise but no hypothesis. Add that column, or pass --story-column for each part of a story."
            )
        story = [story_column]

    if story:
        layout = "table"
    elif candidates:
        layout = "cloze"
    elif len(sentences) == 5 and not ending and options.layout != "sentences":
        layout = "rocstories"
    else:
        layout = "sentences"
    if options.layout not in (None, layout):
        raise StoryEndError(f"its columns are not those of --layout {options.layout}. Leave that flag out.")
    other_endings: list[str] = []
    if layout in ("table", "sentences") and not (ending or candidates or stories_only):
        ending, *other_endings = header.series("reference") or [header.find("references") or ""]
    label = label if candidates else None
    return Columns(layout, story, sentences, ending or None, candidates, label, id_column, other_endings=other_endings)


def _answer_columns(header: Header, options: ReadOptions) -> tuple[str | None, list[str], str | None]:
    """The columns of the reference ending, of the endings to choose between, and of the label."""
    label = header.find(*_LABELS)
    ending = header.chosen("--ending-column", options.ending_column, "ending")
    if options.ending_column is not None:
        return ending, [], label
    candidates = header.series("randomfifthsentencequiz", "sentencequiz", "ending")
    if not candidates and (list_column := header.find("endings")):
        candidates = [list_column]
    return ending, candidates, label
