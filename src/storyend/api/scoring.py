"""Scoring models and outputs."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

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
from storyend.api.systems import Named, data_rows, is_file, lined_up, name_and_file, named_outputs
from storyend.decoding.settings import Decoding
from storyend.errors import StoryEndError, require_one_of
from storyend.evaluation.comparison import Comparison
from storyend.evaluation.tasks import TASKS
from storyend.files.sinks import open_sink
from storyend.metrics.conventions import CONVENTIONS
from storyend.papers.results import baselines as shipped
from storyend.records import BadRow, Report, Story
from storyend.render.report import report_latex, report_markdown, report_text
from storyend.storage.opening import FileName

__all__ = ["Named", "evaluate", "name_and_file"]

_DEFAULT_MODELS = {"stories": DEFAULT_WRITER, "cloze": DEFAULT_JUDGE, "nli": "esim", "treebank": "parser"}
_RENDERERS = {
    "text": report_text,
    "json": lambda report: [json.dumps(report.to_dict(), indent=2)],
    "markdown": report_markdown,
    "latex": report_latex,
}
Outputs = FileName | Sequence[str]


def evaluate(
    data: FileName | Iterable[Story | str],
    *,
    model: Any = None,
    outputs: Outputs | Sequence[Outputs | Named] | Mapping[str, Outputs] | None = None,
    baselines: bool = False,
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
    strings, several of those, or a mapping from names to them. `baselines` adds the papers' systems.
    The report is also written where `output` or `format` is given. `options` are those for reading
    files and for decoding.
    """
    require_one_of("--convention", convention, CONVENTIONS)
    read_options, decoding = split_options(options)
    Decoding.of(decoding)
    named = named_outputs(outputs)
    rows, holds, inputs = data_rows(data, read_options)
    models = listed(model) or ([] if named or baselines else [_DEFAULT_MODELS[holds]])
    inputs += [*(given for _, given in named if is_file(given)), *model_files(*models, judge, grader)]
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
        given = [
            (name, task.checked(name, lined_up(name, own, rows, choices=holds != "stories"))) for name, own in named
        ]
        others = shipped(records, holds) if baselines else {}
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
        for name, strings in others.items():
            comparison.add(name, strings, warn=False)  # the user could mend nothing in them
        report = comparison.report(marker)
        if items_sink:
            comparison.save_items(items_sink)
        if output is not None or format is not None:
            sink.write_lines(_RENDERERS[sink.format](report))
    return report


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
