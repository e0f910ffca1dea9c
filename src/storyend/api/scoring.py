"""Scoring models and outputs."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from storyend.api.common import (
    DEFAULT_JUDGE,
    DEFAULT_WRITER,
    Names,
    OnStep,
    listed,
    loaded,
    model_files,
    no_progress,
    split_options,
)
from storyend.api.models import load_judge
from storyend.decoding.settings import Decoding
from storyend.errors import StoryEndError, require_one_of
from storyend.evaluation.comparison import Comparison
from storyend.evaluation.tasks import TASKS, Task
from storyend.files.options import ReadOptions
from storyend.files.outputs import read_outputs
from storyend.files.reading import Reading
from storyend.files.sinks import open_sink
from storyend.metrics.conventions import CONVENTIONS
from storyend.records import BadRow, Report, Story
from storyend.render.report import report_latex, report_markdown, report_text
from storyend.storage.opening import FileName, shown_name
from storyend.text.stories import as_story, checked_endings, checked_text

_DEFAULT_MODELS = {"stories": DEFAULT_WRITER, "cloze": DEFAULT_JUDGE, "nli": "esim", "treebank": "parser"}
_RENDERERS = {
    "text": report_text,
    "json": lambda report: [json.dumps(report.to_dict(), indent=2)],
    "markdown": report_markdown,
    "latex": report_latex,
}
Outputs = FileName | Sequence[str]


class Named(NamedTuple):
    name: str
    file: FileName


def evaluate(
    data: FileName | Iterable[Story | str],
    *,
    model: Any = None,
    outputs: Outputs | Sequence[Outputs | Named] | Mapping[str, Outputs] | None = None,
    convention: str = "story",
    judge: Any = None,
    grader: Any = None,
    swap_stories: bool = False,
    items: FileName | None = None,
    output: FileName | None = None,
    format: str | None = None,
    device: str | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    on_step: OnStep = no_progress,
    **options: Any,
) -> Report:
    """Scores models, then outputs, on the data; with neither, the bundled model for that kind of data.

    `data` is a file, or a list of stories or of reference endings. `outputs` is a file or a list of
    strings, several of those, or a mapping from names to them. The report is also written where
    `output` or `format` is given. `options` are those for reading files and for decoding.
    """
    require_one_of("--convention", convention, CONVENTIONS)
    read_options, decoding = split_options(options)
    Decoding.of(decoding)
    named = _named(outputs)
    rows, holds, inputs = _rows(data, read_options)
    models = listed(model) or ([] if named else [_DEFAULT_MODELS[holds]])
    inputs += [*(given for _, given in named if _is_file(given)), *model_files(*models, judge, grader)]
    records = [row for row in rows if not isinstance(row, BadRow)]
    _require_usable(
        records, holds, needs_plots=bool(models or grader), writes=bool(judge or grader), swaps=swap_stories
    )
    if items is not None and output is not None and os.path.realpath(items) == os.path.realpath(output):
        raise StoryEndError("--items and --output name the same file. Name two.")

    with ExitStack() as stack:
        sink = stack.enter_context(open_sink(output, format, list(_RENDERERS), inputs))
        items_sink = items and stack.enter_context(
            open_sink(items, None, ("csv", "tsv", "xlsx", "jsonl", "json"), inputs)
        )
        task = TASKS[holds](_swapped(records) if swap_stories else records, convention)
        given = [(name, task.checked(name, _lined_up(name, own, rows, task))) for name, own in named]
        picker, marker = (
            None if name is None else load_judge(name, device=device, precision=precision, plugin=plugin)
            for name in (judge, grader)
        )
        task.write_options = {"seed": 0, **decoding, "judge": picker}
        systems = [loaded(name, device, precision, plugin, base).require(task.wants) for name in models]
        if marker:
            from storyend.inference.writer import Writer

            pickers = [picker, *(Writer(system).settle({"judge": picker})[1] for system in systems)]
            if any(own and own.loaded.is_same(marker.loaded) for own in pickers):
                raise StoryEndError("the judge that picks the endings cannot also grade them. Name another --grader.")

        comparison = Comparison(task)
        for used in (*systems, *(own.loaded for own in (picker, marker) if own)):
            comparison.check_leak(used)
        for system in systems:
            comparison.add_model(system, on_step)
        for name, strings in given:
            comparison.add(name, strings)
        report = comparison.report(marker)
        if items_sink:
            comparison.save_items(items_sink)
        if output is not None or format is not None:
            sink.write_lines(_RENDERERS[sink.format](report))
    return report


def _rows(data: Any, options: ReadOptions) -> tuple[list[Any], str, list[Any]]:
    """The data's rows, what kind they are, and the files that they came from."""
    if _is_file(data):
        reading = Reading(data, options, references=True)
        return list(reading), reading.holds, reading.files
    rows = [_row(number, item) for number, item in enumerate(listed(data), start=1)]
    kinds = {bool(row.candidates) for row in rows if isinstance(row, Story)}
    if len(kinds) > 1:
        raise StoryEndError("the data mixes cloze items and plain stories. Score them apart.")
    return rows, "cloze" if True in kinds else "stories", []


def _row(number: int, item: Any) -> Story | BadRow:
    if isinstance(item, BadRow):
        return item
    story = as_story(item, str(number)) if isinstance(item, Story) else Story((), str(number), item)
    if not story.candidates:
        checked_text(story.ending or "", f"the reference ending of item {number}")
    elif story.label not in range(1, len(story.candidates) + 1):
        raise StoryEndError(f"item {number} has the label {story.label}. Give the right ending's number, from 1.")
    return replace(story, candidates=checked_endings(story.candidates)) if story.candidates else story


def _require_usable(records: Sequence[Any], holds: str, *, needs_plots: bool, writes: bool, swaps: bool) -> None:
    if not records:
        raise StoryEndError("the data has nothing to score. Give at least one good row.")
    if needs_plots and holds == "stories" and not all(story.sentences for story in records):
        raise StoryEndError("a model needs the stories, and the data has only their endings. Give Story objects.")
    if writes and holds != "stories":
        raise StoryEndError("--judge and --grader are for written endings. To score a judge, name it with --model.")
    if swaps and holds != "cloze":
        raise StoryEndError("--swap-stories is for cloze items. Leave it out.")


def _swapped(stories: Sequence[Story]) -> list[Story]:
    """Each item's endings after the next item's story: what a judge still gets right, it owes to style."""
    others = [*stories[1:], stories[0]]
    return [replace(story, sentences=other.sentences) for story, other in zip(stories, others, strict=True)]


def _is_file(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _named(outputs: Any) -> list[tuple[str, Any]]:
    if isinstance(outputs, Mapping):
        return [(str(name), own) for name, own in outputs.items()]
    given = listed(outputs)
    # Plain strings are one system's outputs, unless they name files.
    if not _is_file(outputs) and given and all(isinstance(own, str | int) and not _names_file(own) for own in given):
        given = [given]
    return [
        own if isinstance(own, Named) else name_and_file(own) if _is_file(own) else ("outputs", own) for own in given
    ]


def _names_file(text: str | int) -> bool:
    return isinstance(text, str) and os.path.isfile(name_and_file(text)[1])


def name_and_file(given: FileName) -> Named:
    """Reads `[NAME=]FILE`."""
    name, found, file = os.fspath(given).partition("=")
    if found and name and not os.path.exists(given):
        return Named(name, file)
    return Named(Path(shown_name(given)).name, given)


def _lined_up(name: str, outputs: Any, rows: Sequence[Any], task: Task) -> list[str]:
    ids = [None if isinstance(row, BadRow) else getattr(row, "id", "?") for row in rows]
    if _is_file(outputs):
        return read_outputs(outputs, ids, choices=task.wants != "a writer")
    strings = [str(own) for own in listed(outputs)]
    if len(strings) != len(rows):
        raise StoryEndError(f"{name} has {len(strings)} outputs, and the data has {len(rows)} rows. Give one for each.")
    return [text for text, id in zip(strings, ids, strict=True) if id is not None]
