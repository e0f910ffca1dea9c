"""Scoring models and outputs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Unpack

from storyend.api.common import (
    DEFAULT_JUDGE,
    DEFAULT_WRITER,
    Device,
    Names,
    OnStep,
    listed,
    load_options,
    no_progress,
    split_engine_options,
    split_options,
)
from storyend.api.resuming import result_options, resumable
from storyend.api.systems import ModelLike, SystemOutputs, data_rows, lined_up, named_outputs
from storyend.api.unused import warn_of_unused, warn_of_unused_loading
from storyend.errors import StoryEndError, require_one_of
from storyend.evaluation.added_metrics import MetricLike, requested_metrics
from storyend.evaluation.comparison import Comparison
from storyend.evaluation.tasks import TASKS
from storyend.files.memory import Data, is_file
from storyend.files.sinks import open_sink
from storyend.inference.handles import loaded_model
from storyend.inference.judge import Judge, JudgeLike, as_judge
from storyend.inference.writer import Writer
from storyend.keywords import FileKeywords
from storyend.metrics.conventions import CONVENTIONS
from storyend.options import Request
from storyend.papers.results import baselines as shipped
from storyend.records import BadRow, Report, Story
from storyend.render.report import report_latex, report_markdown, report_text
from storyend.sources.base import Loaded, LoadOptions
from storyend.sources.table import model_files
from storyend.storage.opening import FileName

_DEFAULT_MODELS = {"stories": DEFAULT_WRITER, "cloze": DEFAULT_JUDGE, "nli": "esim", "treebank": "parser"}
_RENDERERS = {"text": report_text, "markdown": report_markdown, "latex": report_latex}
_FORMATS = ("text", "json", "markdown", "latex")
_ITEM_FORMATS = ("csv", "tsv", "xlsx", "jsonl", "json")


def evaluate(
    data: Data,
    *,
    model: ModelLike | Iterable[ModelLike] | None = None,
    outputs: SystemOutputs | None = None,
    output_column: str | None = None,
    baselines: bool = False,
    metric: MetricLike | Iterable[MetricLike] = (),
    convention: str = "story",
    judge: JudgeLike | None = None,
    grader: JudgeLike | None = None,
    swap_stories: bool = False,
    items: FileName | None = None,
    output: FileName | None = None,
    format: str | None = None,
    resume: bool = False,
    device: Device | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    on_step: OnStep = no_progress,
    **options: Unpack[FileKeywords],
) -> Report:
    """Scores models, then outputs, on the same data. With neither, it scores the bundled model for that kind of data.

    Args:
        data: A file, open or by name, a DataFrame, a dataset, or a list or dict of stories or of reference endings.
        model: A model to run, or several: names, folders, loaded models or functions.
        outputs: What other systems wrote or chose: a file, a table, a list, or a dict by id; several of those; or a
            mapping from names to them. Several under one name are that system's seeds.
        output_column: The column of `outputs` to score. By default, it is found by its name and its content.
        baselines: Whether to add the papers' systems, on the standard test set.
        metric: Metrics to add to the defaults, by name, as `package.module:function`, or as functions.
        convention: How text is cut into tokens: `story`, `whitespace` or `13a`.
        judge: A judge that picks among each writer's candidates.
        grader: A judge that adds a column: how often it prefers a system's ending to the reference.
        swap_stories: Whether to give each cloze item another item's story, to measure what style alone is worth.
        items: A file for each reference, and every system's output and scores.
        output: A file to write the report to as well; `-` is standard output.
        format: `text`, `json`, `markdown` or `latex`. By default, the output's extension, else text.
        resume: Whether to go on with an interrupted run, which had a file as its `output` or `items`.
        device, precision, plugin, base: As for `load_writer`.
        on_step: Called as `on_step(done, total)` after each item that a model runs on.
        **options: How to read the data, what to write and how to search.
    """
    require_one_of("--convention", convention, CONVENTIONS)
    if swap_stories and baselines:
        raise StoryEndError("--baselines adds choices that were made without --swap-stories. Leave one of them out.")
    metrics = requested_metrics(listed(metric), listed(plugin))
    engine, other_options = split_engine_options(options)
    read_options, write_options = split_options(other_options)
    request = Request.of(write_options)
    rows, kind, inputs = data_rows(data, read_options)
    named = named_outputs(outputs, rows)
    models = listed(model)
    if not (models or named or baselines):
        models = [_DEFAULT_MODELS[kind]]
    inputs += [source for _, source, _ in named if is_file(source)]
    inputs += model_files(*models, judge, grader) + request.files()
    records = [row for row in rows if not isinstance(row, BadRow)]
    needs_plots = bool(models or grader) or any(requested.needs_stories for requested in metrics)
    _require_usable(records, kind, needs_plots=needs_plots, writes=bool(judge or grader), swaps=swap_stories)
    if metrics and kind != "stories":
        raise StoryEndError("--metric is for written endings, and this data has none. Leave it out.")
    if items is not None and output is not None and os.path.realpath(items) == os.path.realpath(output):
        raise StoryEndError("--items and --output name the same file. Name two.")
    if not (models and kind == "stories"):
        warn_of_unused({**write_options, "judge": judge}, "where no --model writes endings")
    if not models:
        warn_of_unused({"base": base}, "without --model")
    if not named:
        warn_of_unused({"output_column": output_column}, "without --outputs")
    if kind != "stories" and convention != "story":
        warn_of_unused({"convention": convention}, "on data without written endings")

    loading = load_options(device, precision, plugin, base, engine)
    with ExitStack() as stack:
        journal = stack.enter_context(
            resumable(
                "evaluate",
                [output, items],
                resume=resume,
                inputs=inputs,
                models={"model": models, "judge": judge, "grader": grader},
                options=result_options(loading, request, read_options) | {"swap_stories": swap_stories},
            )
        )
        sink = stack.enter_context(open_sink(output, format, _FORMATS, inputs))
        items_sink = stack.enter_context(open_sink(items, None, _ITEM_FORMATS, inputs)) if items else None
        task = TASKS[kind](_swapped(records) if swap_stories else records, convention, is_swapped=swap_stories)
        given_outputs = []
        for name, source, is_seed in named:
            texts = lined_up(name, source, rows, choices=kind != "stories", column=output_column)
            given_outputs.append((name, task.checked(name, texts), is_seed))
        baseline_outputs = shipped(records, kind) if baselines else {}

        metric_models = [requested.model for requested in metrics if requested.model]
        warn_of_unused_loading(loading, [*models, judge, grader, *metric_models])
        task.added_metrics = {requested.key: requested.load(replace(loading, base=None)) for requested in metrics}
        reranker = None if judge is None else as_judge(judge, replace(loading, base=None))
        grading_judge = None if grader is None else as_judge(grader, replace(loading, base=None), journal)
        task.write_options = {"seed": 0, **write_options, "judge": reranker}
        task.load_options = loading
        task.journal = journal
        systems = [loaded_model(system, loading).require(task.wants) for system in models]
        if grading_judge and _picks_endings(grading_judge, reranker, systems, loading):
            raise StoryEndError("the judge that picks the endings cannot also grade them. Name another --grader.")
        metric_judges = [added.judge for added in task.added_metrics.values() if added.judge]
        if any(_picks_endings(used, reranker, systems, loading) for used in metric_judges):
            raise StoryEndError(
                "the judge that picks the endings cannot also give their fit. Name another, as in --metric fit=JUDGE."
            )

        comparison = Comparison(task)
        judges = [used.loaded for used in (reranker, grading_judge, *metric_judges) if used]
        for loaded in (*systems, *judges):
            comparison.check_leak(loaded)
        if kind == "stories":
            for system in systems:
                # Rating sheets also draw their stories by the seed.
                comparison.check_options(system, {**write_options, "seed": None})
        for system in systems:
            comparison.add_model(system, on_step)
        for name, checked, is_seed in given_outputs:
            comparison.add_given(name, checked, is_seed=is_seed)
        for name, texts in baseline_outputs.items():
            comparison.add(name, texts, warn=False)  # the user could fix nothing in them
        report = comparison.report(grading_judge)
        if items_sink:
            comparison.save_items(items_sink, report)
        if sink.format == "json":
            sink.write_object(report.to_dict())
        elif output is not None or format is not None:
            sink.write_lines(_RENDERERS[sink.format](report))
    return report


def _picks_endings(grader: Judge, reranker: Judge | None, writers: Sequence[Loaded], options: LoadOptions) -> bool:
    rerankers = [reranker]
    for writer in writers:
        _, judge = Writer(writer, options).settle({"judge": reranker})  # a preset brings a judge of its own
        rerankers.append(judge)
    return any(judge and judge.loaded.identity() == grader.loaded.identity() for judge in rerankers)


def _require_usable(records: Sequence[Story], kind: str, *, needs_plots: bool, writes: bool, swaps: bool) -> None:
    if not records:
        raise StoryEndError("the data has nothing to score. Give at least one good row.")
    if needs_plots and kind == "stories" and not all(story.sentences for story in records):
        raise StoryEndError("a model needs the stories, and the data has only their endings. Give Story objects.")
    if writes and kind != "stories":
        raise StoryEndError("--judge and --grader are for written endings. To score a judge, name it with --model.")
    if swaps and kind != "cloze":
        raise StoryEndError("--swap-stories is for cloze items. Leave it out.")


def _swapped(stories: Sequence[Story]) -> list[Story]:
    """Each item's endings after the next item's story: what a judge still gets right, it owes to style."""
    others = [*stories[1:], stories[0]]
    return [replace(story, sentences=other.sentences) for story, other in zip(stories, others, strict=True)]
