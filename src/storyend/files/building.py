"""Makes a record of a row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from storyend.errors import StoryEndError
from storyend.files.columns import Columns
from storyend.files.rows import cell_text, is_blank
from storyend.records import NLI_LABELS, Cells, Pair, Story
from storyend.text.stories import as_story, check_length, checked_endings, checked_text

UNLABELLED = ("-", "-1")


def build_pair(cells: Cells, columns: Columns, id: str) -> Pair | None:
    """`None` for a pair that its annotators did not agree on."""
    if columns.label is None:
        raise StoryEndError("the pair has no label. Add a gold_label column.")
    label = cell_text(cells.get(columns.label)).lower()
    if label in UNLABELLED:
        return None
    label = {str(number): name for number, name in enumerate(NLI_LABELS)}.get(label, label)
    if label not in NLI_LABELS:
        raise StoryEndError(f"{columns.label} is {label[:30]!r}. Use {', '.join(NLI_LABELS)}, or 0, 1, 2 for them.")
    premise, hypothesis = (_text(cells, name) for name in columns.sentences)
    return Pair(premise, hypothesis, label, id)


def build_story(cells: Cells, columns: Columns, id: str, *, last_is_ending: bool, needs_ending: bool) -> Story:
    ending = _raw(cells, columns.ending) if columns.ending else ""
    if columns.story is not None:
        value = cells.get(columns.story)
        if is_blank(value):
            raise StoryEndError(f"{columns.story} is empty. Fill it in.")
        sentences = as_story(value if isinstance(value, list) else _raw(cells, columns.story)).sentences
        if last_is_ending:
            sentences, ending = sentences[:-1], sentences[-1]
    else:
        fixed = columns.layout == "cloze" or (columns.layout == "rocstories" and last_is_ending)
        names = columns.sentences if fixed else _without_empty_tail(cells, columns.sentences, keep=1)
        check_length(sum(len(_raw(cells, name)) for name in names))
        if last_is_ending:
            columns, names = replace(columns, ending=names[-1]), names[:-1]
            ending = _raw(cells, columns.ending or "")
        sentences = tuple(_text(cells, name) for name in names)
    if not sentences:
        raise StoryEndError("the story has one sentence, and that is its ending. Give at least two.")

    candidates = _candidates(cells, columns)
    label = _label(cells, columns, len(candidates))
    if ending or (needs_ending and not candidates):
        checked_text(ending, columns.ending or "the ending")
    # A reference keeps its spelling, which the `whitespace` and `13a` conventions score.
    return Story(as_story(sentences).sentences, id, " ".join(ending.split()) or None, candidates, label, cells)


def _candidates(cells: Cells, columns: Columns) -> tuple[str, ...]:
    if not columns.candidates:
        return ()
    listed = cells.get(columns.candidates[0])
    if isinstance(listed, list):
        return checked_endings(item.get("text", "") if isinstance(item, dict) else item for item in listed)
    return checked_endings([_text(cells, name) for name in _without_empty_tail(cells, columns.candidates, keep=2)])


def _label(cells: Cells, columns: Columns, candidates: int) -> int | None:
    given = cell_text(cells.get(columns.label or "")).removesuffix(".0") if columns.label else ""
    if not given:
        return None
    if given not in map(str, range(1, candidates + 1)):
        raise StoryEndError(
            f"{columns.label} is {given[:30]}, which is out of range. "
            f"Give the right ending's number, from 1 to {candidates}."
        )
    return int(given)


def _without_empty_tail(cells: Cells, names: Sequence[str], *, keep: int) -> Sequence[str]:
    filled = [number for number, name in enumerate(names, start=1) if not is_blank(cells.get(name))]
    return names[: max([keep, *filled])]


def _raw(cells: Cells, name: str) -> str:
    value: Any = cells.get(name)
    if isinstance(value, list | dict | bool):
        raise StoryEndError(f"{name} holds a {type(value).__name__}. Give it as text.")
    return cell_text(value)


def _text(cells: Cells, name: str) -> str:
    return checked_text(_raw(cells, name), name)
