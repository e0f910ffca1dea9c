"""The data and the outputs that are compared, from whatever form a caller gives them in."""

from __future__ import annotations

import os
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from storyend.api.common import listed
from storyend.errors import StoryEndError
from storyend.files.columns import IDS, could_be_header
from storyend.files.memory import Data, as_file, as_mapping, is_file, is_list, is_open_file, is_table, plain
from storyend.files.options import ReadOptions
from storyend.files.output_cells import choice_text, ending_text
from storyend.files.output_columns import ROW_NUMBERS
from storyend.files.outputs import line_up, read_outputs
from storyend.files.reading import Reading
from storyend.files.rows import column_key, is_token_list
from storyend.files.tables import find_table
from storyend.inference.judge import JudgeLike
from storyend.inference.writer import WriterLike
from storyend.records import BadRow, Choice, Ending, Story, Written
from storyend.storage.opening import FileName, Source, shown_name
from storyend.text.sentences import split_sentences
from storyend.text.stories import as_story, checked_ending, checked_endings, record_key


class Named(NamedTuple):
    """A system's name and its outputs. If the user chose the name, more outputs under it are further seeds."""

    name: str
    source: object
    is_chosen: bool = False


ModelLike = WriterLike | JudgeLike
SystemOutputs = Data

_COLUMN_KEYS = {*IDS, *ROW_NUMBERS, "story"} - {""}  # no system has one of these names


def data_rows(data: object, options: ReadOptions) -> tuple[list[Any], str, list[FileName]]:
    """The data's rows, what kind they are, and the files that they came from."""
    if is_open_file(data):
        data = as_file(data)
        if _has_only_endings(Source(data, options.encoding), options):
            data = list(Source(data, options.encoding).lines())
    elif isinstance(data, Story | Written):
        data = [data]
    items = _items_with_ids(data, options)
    if items is not None and not any(isinstance(item, Mapping) for _, item in items):
        rows = [_row(id, item) for id, item in items]
        kinds = {bool(row.candidates) for row in rows if isinstance(row, Story)}
        if len(kinds) > 1:
            raise StoryEndError("the data mixes cloze items and plain stories. Score them apart.")
        return rows, "cloze" if True in kinds else "stories", []
    if items is not None and is_list(data):
        data = [item for _, item in items]
    reading = Reading(as_file(data), options, references=True)
    return list(reading), reading.holds, list(reading.files)


def _has_only_endings(source: Source, options: ReadOptions) -> bool:
    """Whether an open file is a list of reference endings: a text with one sentence a line."""
    if options.layout or find_table(source, partial(could_be_header, options=options), options.sheet):
        return False
    lines = list(islice(source.lines(), 50))
    one_sentence_lines = [line for line in lines if len(split_sentences(line)) == 1]
    return len(one_sentence_lines) > len(lines) / 2 and all(map(str.strip, lines))


def _items_with_ids(data: object, options: ReadOptions) -> list[tuple[str, object]] | None:
    """The items of a list or of a dict by id, or `None` for anything that has columns."""
    mapping = as_mapping(data)
    if mapping is not None:
        has_columns = could_be_header(list(map(str, mapping)), options) or _has_id_column(mapping)
        if has_columns or any(map(is_table, mapping.values())):
            return None
        return [(str(id), item) for id, item in mapping.items()]
    if is_list(data):
        return [(str(number), item) for number, item in enumerate(data, start=1)]
    return None


def _has_id_column(mapping: Mapping[Any, Any]) -> bool:
    return any(column_key(str(key)) in IDS for key in mapping)


def _row(id: str, item: Any) -> Story | BadRow:
    if isinstance(item, BadRow):
        return item
    story = as_story(item, id) if isinstance(item, Story | Written | Choice) else _references_alone(id, item)
    if not story.candidates:
        for reference in story.references or ("",):
            checked_ending(reference, f"the reference ending of item {id}")
        return story
    if story.label not in range(1, len(story.candidates) + 1):
        raise StoryEndError(f"item {id} has the label {story.label}. Give the right ending's number, from 1.")
    return replace(story, candidates=checked_endings(story.candidates))


def _references_alone(id: str, item: Any) -> Story:
    references = list(item) if is_list(item) else [item]
    if is_token_list(references):
        references = [" ".join(references)]
    first, *others = [text.text if isinstance(text, Ending) else text for text in references or [""]]
    return Story((), id, first, other_endings=tuple(others))


def named_outputs(outputs: object, rows: Sequence[object]) -> list[Named]:
    """Each run's name and outputs, from any form that `evaluate` takes. `rows` are the data's."""
    if outputs is None:
        return []
    if isinstance(outputs, Mapping) and not _is_one_system(outputs, rows):
        named = []
        for name, source in outputs.items():
            named += [Named(str(name), seed, is_chosen=True) for seed in _seeds(str(name), source, len(rows))]
        return named
    if not is_list(outputs) or as_mapping(outputs):
        return [_named(outputs)]
    items = list(outputs)
    are_text_lists = all(is_list(item) and not _has_endings_or_dicts(item) for item in items)
    if are_text_lists or any(map(_is_source, items)) or _are_runs("outputs", items, len(rows)):
        return [_named(item) for item in items]
    return [_named(items)]


def _is_one_system(outputs: Mapping[Any, Any], rows: Sequence[object]) -> bool:
    """Tells a dict of columns, or of outputs by id, from a dict of systems by name."""
    values = list(outputs.values())
    if any(column_key(str(key)) in _COLUMN_KEYS for key in outputs):
        return True
    if any(map(_is_source, values)):
        return False
    if any(isinstance(value, Mapping) or is_list(value) for value in values):
        are_systems = all(not hasattr(value, "__len__") or len(value) == len(rows) for value in values)
        return not are_systems and set(map(str, outputs)).issuperset(filter(None, _ids(rows)))
    are_positions = all(isinstance(key, int) for key in outputs)
    return bool(outputs) and (are_positions or not set(_ids(rows)).isdisjoint(map(str, outputs)))


def _seeds(name: str, source: object, row_count: int) -> list[object]:
    if not is_list(source) or as_mapping(source):
        return [source]
    items = list(source)
    are_files = bool(items) and all(map(_is_source, items))
    return items if are_files or _are_runs(name, items, row_count) else [items]


def _are_runs(name: str, items: Sequence[Any], row_count: int) -> bool:
    """Tells a list of runs, each with an output for every story, from one run with a list for every story."""
    if not items or not all(is_list(item) and hasattr(item, "__len__") for item in items):
        return False
    if any(len(item) != row_count for item in items):
        return False
    if len(items) == row_count > 1:
        if all(is_token_list(list(item)) for item in items):
            return False
        raise StoryEndError(
            f"{name} has {row_count} lists of {row_count}, which may be by story or by run. "
            "Give one ending for each story, or give each run as a file."
        )
    return True


def _has_endings_or_dicts(items: Iterable[object]) -> bool:
    return isinstance(items, Sequence) and any(isinstance(item, Ending | Mapping) for item in items)


def _is_source(item: object) -> bool:
    """Whether an item is all of a run's outputs. A string is an output, unless it names a file."""
    if isinstance(item, str):
        return os.path.isfile(_split_name(item)[1])
    return isinstance(item, Named | os.PathLike) or is_open_file(item) or is_table(item)


def _named(source: object) -> Named:
    if isinstance(source, Named):
        return source
    if is_file(source):
        return name_and_file(source)
    file_name = getattr(source, "name", None)
    return Named(Path(file_name).name if is_open_file(source) and is_file(file_name) else "outputs", source)


def name_and_file(given: FileName) -> Named:
    """Reads `[NAME=]FILE`."""
    name, file = _split_name(given)
    return Named(name, file, is_chosen=file != given)


def _split_name(given: FileName) -> tuple[str, FileName]:
    name, equals, file = os.fspath(given).partition("=")
    if equals and name and not os.path.exists(given):
        return name, file
    return Path(shown_name(given)).name, given


def lined_up(
    name: str, outputs: object, rows: Sequence[object], *, choices: bool, column: str | None = None
) -> list[str]:
    """One run's output for each of `rows` that is not a `BadRow`. `choices` and `column` are as for `read_outputs`."""
    ids = _ids(rows)
    stories = [row for row in rows if isinstance(row, Story)]
    mapping = as_mapping(outputs)
    if mapping is not None and not any(isinstance(value, Written | Choice | Story) for value in mapping.values()):
        outputs = [mapping]
    elif mapping is not None:
        texts = [_output(name, key, item, choices) for key, item in mapping.items()]
        return line_up(name, texts, list(map(str, mapping)), ids)
    elif is_list(outputs):
        outputs = listed(outputs)
        if not any(isinstance(item, Mapping) for item in outputs):
            texts = [_output(name, number, item, choices) for number, item in enumerate(outputs, start=1)]
            if _are_results(outputs, stories):
                return _by_story(name, outputs, texts, stories)
            if len(texts) != len(ids):
                raise StoryEndError(
                    f"{name} has {len(texts)} outputs, and the data has {len(ids)} rows. Give one for each."
                )
            return line_up(name, texts, None, ids)
    return read_outputs(as_file(outputs, name), ids, choices=choices, column=column, stories=stories)


def _ids(rows: Sequence[object]) -> list[str | None]:
    return [None if isinstance(row, BadRow) else getattr(row, "id", "?") for row in rows]


def _output(name: str, place: object, item: object, choices: bool) -> str:
    try:
        if isinstance(item, BadRow):
            return ""
        if isinstance(item, Choice) and choices:
            return choice_text(item.to_dict(), "choice")
        if isinstance(item, Story) and item.ending is not None and not choices:
            return item.ending
        value = plain(item)
        if choices and isinstance(value, str | int | float | None) and not isinstance(value, bool):
            return choice_text({"output": value}, "output")
        if isinstance(value, str) and isinstance(item, str):
            return value
        if choices or isinstance(item, Story) or isinstance(value, str | int | float):
            wanted = "the chosen ending's number" if choices else "the ending as text"
            raise StoryEndError(f"it cannot be {type(item).__name__}. Give {wanted}.")
        return ending_text(value)
    except StoryEndError as error:
        raise StoryEndError(f"{name}, output {place}: {error}") from error


def _are_results(items: Sequence[object], stories: Sequence[Story]) -> bool:
    """Whether the items are storyend's own results, which can be matched to the data by their stories."""
    has_plots = bool(stories) and all(story.sentences for story in stories)
    return has_plots and bool(items) and all(isinstance(item, Written | Choice | BadRow) for item in items)


def _by_story(
    name: str, results: Sequence[Written | Choice | BadRow], texts: Sequence[str], stories: Sequence[Story]
) -> list[str]:
    by_key: dict[bytes, deque[str]] = defaultdict(deque)
    for result, text in zip(results, texts, strict=True):
        if not isinstance(result, BadRow):
            by_key[record_key(result.story)].append(text)
    outputs = []
    for story in stories:
        if not by_key[record_key(story)]:
            raise StoryEndError(f"{name} has no result for story {story.id}. Give one for every story of the data.")
        outputs.append(by_key[record_key(story)].popleft())
    return outputs
