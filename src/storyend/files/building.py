"""Makes a record of a row."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum

from storyend.errors import StoryEndError
from storyend.files.columns import Columns
from storyend.files.labels import read_label
from storyend.files.markers import without_markers
from storyend.files.printed_lists import parse_printed_list
from storyend.files.rows import cell_text, is_blank, is_token_list, shortened
from storyend.records import NLI_LABELS, Cells, Pair, Story
from storyend.text.stories import as_story, check_length, checked_ending, checked_endings, checked_text, given_endings

_UNLABELLED = ("-", "-1")
_NLI_LABELS_BY_NUMBER = {str(number): name for number, name in enumerate(NLI_LABELS)}


class Needs(Enum):
    """What a command needs of each row. A fault in any other cell does not make the row bad."""

    STORY = "the story alone, to write an ending for it"
    ENDINGS = "an ending or several, to choose between"
    UNCHECKED_ENDINGS = "the endings as they were typed, even empty ones, to review"
    REFERENCE = "the right ending, to train or score"
    SOUND_CELLS = "no ending, but whatever is given must be sound"


def build_pair(cells: Cells, columns: Columns, id: str) -> Pair | None:
    """`None` for a pair that its annotators did not agree on."""
    if columns.label is None:
        raise StoryEndError("the pair has no label. Add a gold_label column.")
    label = cell_text(cells.get(columns.label)).lower()
    if label in _UNLABELLED:
        return None
    label = _NLI_LABELS_BY_NUMBER.get(label, label)
    if label not in NLI_LABELS:
        raise StoryEndError(
            f"{columns.label} is {shortened(label)!r}. Use {', '.join(NLI_LABELS)}, or 0, 1, 2 for them."
        )
    premise, hypothesis = (checked_text(_text(cells, name), name) for name in columns.sentences)
    return Pair(premise, hypothesis, label, id)


def build_story(cells: Cells, columns: Columns, id: str, *, last_is_ending: bool, needs: Needs) -> Story:
    """With `last_is_ending`, the last sentence is taken off the story and becomes its reference ending."""
    if columns.story:
        sentences, last_sentence = _from_running_text(cells, columns.story, last_is_ending)
        ending_name = "the ending"
    else:
        names = _sentence_columns(cells, columns, last_is_ending)
        check_length(sum(len(_text(cells, name)) for name in names))
        ending_name = names[-1]
        last_sentence = _text(cells, names.pop()) if last_is_ending else ""
        sentences = [checked_text(_text(cells, name), name) for name in names]
    if not sentences:
        raise StoryEndError("the story has one sentence, and that is its ending. Give at least two.")
    checked_sentences = as_story(sentences).sentences
    if needs is Needs.UNCHECKED_ENDINGS:
        typed_endings = _typed_endings(cells, columns) if columns.candidates or not last_is_ending else [last_sentence]
        return Story(checked_sentences, id, candidates=given_endings(typed_endings), cells=cells)

    ending = ""
    other_endings: list[str] = []
    candidates: tuple[str, ...] = ()
    try:
        candidates = _candidates(cells, columns)
        given_ending = last_sentence
        if columns.ending and not last_is_ending:
            given_ending, *other_endings = _references(cells, [columns.ending, *columns.other_endings]) or [""]
            ending_name = columns.ending
        if given_ending or (needs in (Needs.ENDINGS, Needs.REFERENCE) and not candidates):
            for reference in (given_ending, *other_endings):
                checked_ending(reference, ending_name)
        # A reference keeps its spelling, which the `whitespace` and `13a` conventions score.
        ending = " ".join(given_ending.split())
    except StoryEndError:
        if needs is not Needs.STORY:
            raise
    label = _label(cells, columns, len(candidates), needs)
    return Story(checked_sentences, id, ending or None, candidates, label, cells, tuple(other_endings))


def _references(cells: Cells, names: Sequence[str]) -> list[str]:
    """The endings in these columns that are not empty. A cell may hold a list of them."""
    references = []
    for name in names:
        value = parse_printed_list(cells.get(name))
        values = value if isinstance(value, list) else [value]
        if is_token_list(values):
            values = [" ".join(map(str, values))]
        references += [" ".join(_text({name: reference}, name).split()) for reference in values]
    return list(filter(None, references))


def _from_running_text(cells: Cells, names: Sequence[str], last_is_ending: bool) -> tuple[list[str], str]:
    """The sentences of the story's columns, in order, and the ending if it is taken from them."""
    sentences: list[str] = []
    for name in names:
        value = parse_printed_list(cells.get(name))
        if isinstance(value, list):
            parts = [without_markers(part) if isinstance(part, str) else part for part in value]
            # A list of one string is a text in brackets, not a story of one sentence.
            is_one_text = len(parts) == 1 and isinstance(parts[0], str)
            sentences += as_story(parts[0] if is_one_text else parts).sentences
        elif not is_blank(value):
            sentences += as_story(_text(cells, name)).sentences
    if not sentences:
        raise StoryEndError(f"{names[0]} is empty. Fill it in.")
    ending = sentences.pop() if last_is_ending else ""
    return sentences, ending


def _sentence_columns(cells: Cells, columns: Columns, last_is_ending: bool) -> list[str]:
    has_fixed_length = columns.layout == "cloze" or (columns.layout == "rocstories" and last_is_ending)
    if has_fixed_length:
        return list(columns.sentences)
    return _without_empty_tail(cells, columns.sentences, keep=1)


def _candidates(cells: Cells, columns: Columns) -> tuple[str, ...]:
    if not columns.candidates:
        return ()
    first_cell = parse_printed_list(cells.get(columns.candidates[0]))
    if isinstance(first_cell, list) and len(columns.candidates) == 1:
        return checked_endings(item.get("text", "") if isinstance(item, dict) else item for item in first_cell)
    names = _without_empty_tail(cells, columns.candidates, keep=2)
    return checked_endings([checked_ending(_text(cells, name), name) for name in names])


def _typed_endings(cells: Cells, columns: Columns) -> list[str]:
    names = list(columns.candidates) or [name for name in (columns.ending, *columns.other_endings) if name]
    endings = []
    for name in _without_empty_tail(cells, names, keep=1):
        value = parse_printed_list(cells.get(name))
        for item in value if isinstance(value, list) else [value]:
            ending = item.get("text") if isinstance(item, dict) else item
            endings.append(_text({name: ending}, name))
    return endings


def _label(cells: Cells, columns: Columns, candidate_count: int, needs: Needs) -> int | None:
    try:
        label = read_label(cells, columns, candidate_count)
    except StoryEndError:
        if needs in (Needs.STORY, Needs.ENDINGS):
            return None
        raise
    if needs is Needs.REFERENCE and candidate_count and label is None:
        raise StoryEndError(f"{columns.label} is empty. Give the right ending's number.")
    return label


def _without_empty_tail(cells: Cells, names: Sequence[str], *, keep: int) -> list[str]:
    """`names` up to the last one whose cell is filled, and at least `keep` of them."""
    kept = list(names)
    while len(kept) > keep and is_blank(cells.get(kept[-1])):
        kept.pop()
    return kept


def _text(cells: Cells, name: str) -> str:
    value = cells.get(name)
    if isinstance(value, list | dict | bool):
        raise StoryEndError(f"{name} holds a {type(value).__name__}. Give it as text.")
    return without_markers(cell_text(value)).strip()
