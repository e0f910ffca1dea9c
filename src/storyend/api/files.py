"""`write` and `choose` as the commands run them: from a story or a file, to standard output or a file."""

from __future__ import annotations

import logging
import sys
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar, Unpack

from storyend.api.common import (
    DEFAULT_JUDGE,
    DEFAULT_WRITER,
    Device,
    Names,
    OnStep,
    counted,
    load_options,
    no_progress,
    split_engine_options,
    split_options,
)
from storyend.api.resuming import refuse_resume_of_one_story, result_options, resumable
from storyend.api.unused import warn_of_unused, warn_of_unused_loading
from storyend.errors import NoEnding, StoryEndError
from storyend.files.entries import read_entries
from storyend.files.memory import Data, as_file, given_story
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.files.results import RESULT_FORMATS, Shape, save_choices, save_written, written_summary
from storyend.files.sinks import TABLE_FORMATS, Sink, open_sink
from storyend.inference.judge import JudgeLike, as_judge
from storyend.inference.writer import WriterLike, as_writer
from storyend.keywords import EngineKeywords, FileKeywords, ReadKeywords
from storyend.options import Request
from storyend.records import BadRow, Choice, Story, Written
from storyend.render.terminal import choice_line, choice_lines, visible, written_line
from storyend.sources.base import LoadOptions
from storyend.sources.table import model_files
from storyend.storage.opening import FileName
from storyend.text.stories import EndingsLike, StoryLike, checked_endings

Result = TypeVar("Result", bound=Written | Choice | BadRow)

log = logging.getLogger(__name__)
_WARNED_STORIES = 10  # the rest are only counted


class UnfinishedStories(NoEnding):
    """Some of a file's stories got no ending. Each of the `results` has the reason as its last warning."""

    def __init__(self, message: str, results: Iterable[Written] = ()) -> None:
        super().__init__(message)
        self.results = tuple(results)


class ChooseKeywords(ReadKeywords, EngineKeywords):
    """How to read a file of items, and how to reach the judge."""


def write_file(
    input: Data | None = None,
    *,
    story: StoryLike | None = None,
    output: FileName | None = None,
    format: str | None = None,
    resume: bool = False,
    model: WriterLike = DEFAULT_WRITER,
    judge: JudgeLike | None = None,
    device: Device | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    on_step: OnStep = no_progress,
    **options: Unpack[FileKeywords],
) -> None:
    """Writes endings for each story of a file, or for one story, as `storyend write` does.

    Args:
        input: A file of stories; `-` is standard input. Or an open file, a DataFrame, a dataset or a list.
        story: One story, in place of `input`.
        output: The file for the results. By default, standard output.
        format: `text`, `jsonl`, `json`, `csv`, `tsv` or `xlsx`. By default, the output's extension, else text.
        resume: Whether to go on with an interrupted run that had the same input, output and options.
        model: The writer, as for `load_writer`, or one that is loaded already.
        judge: A judge that picks among the writer's candidates.
        device, precision, plugin, base: As for `load_writer`.
        on_step: Called as `on_step(done, total)` after each story.
        **options: How to read the file, what to write and how to search.
    """
    engine, other_options = split_engine_options(options)
    read_options, write_options = split_options(other_options)
    request = Request.of(write_options)
    if (input is None) == (story is None):
        raise StoryEndError("write takes a STORY or --input FILE. Give one of the two.")
    if input is None:
        refuse_resume_of_one_story(resume)
    reading = None if input is None else _stories_in(input, read_options)
    if story is not None:
        story = given_story(story)
        warn_of_reading(read_options)
    stories: Iterable[Story | BadRow] = reading or [given_story(story or "")]
    inputs = model_files(model, judge) + request.files()
    if reading:
        inputs += reading.files
    loading = load_options(device, precision, plugin, base, engine)
    warn_of_unused_loading(loading, [model, judge])
    run = resumable(
        "write",
        [output] if reading else [],
        resume=resume,
        inputs=inputs,
        models={"model": model, "judge": judge},
        options=result_options(loading, request, read_options),
    )
    with run as journal, open_sink(output, format, RESULT_FORMATS, inputs) as sink:
        total = reading.survey() if reading else 1
        _shape(reading).require_fits(sink)
        writer = as_writer(model, loading, journal)
        results: Iterable[Written | BadRow]
        if story is not None and request.n == 1 and _is_terminal(sink):
            written = _print_stream(writer.stream(story, judge=judge, **write_options))
            list(_reported([written], total, on_step))
            return
        results = writer.write_many(stories, judge=judge, **write_options)
        unfinished: list[Written] = []
        if not request.avoid:  # a caller who avoids endings expects to run out of them
            results = _noting_unfinished(results, unfinished)
        if reading is None:
            results = list(results)
            if unfinished:
                raise NoEnding(unfinished[0].warnings[-1])
        results = _reported(results, total, on_step)
        if sink.format == "text":
            separator = "\t" if reading else "\n"
            sink.write_lines(written_line(result, separator) for result in results)
        else:
            save_written(sink, results, _shape(reading), request.n)
    if reading and reading.tally.bad_rows:
        log.info("%s", written_summary(reading.tally))
    if unfinished:
        raise UnfinishedStories(
            f"{len(unfinished)} of {total} stories have no ending; the others' endings were written. "
            f"The first is story {unfinished[0].id}: {unfinished[0].warnings[-1]}",
            unfinished,
        )


def _is_terminal(sink: Sink) -> bool:
    return sink.path is None and sink.format == "text" and sys.stdout.isatty()


def _print_stream(pieces: Generator[str, None, Written]) -> Written:
    has_printed = False
    try:
        while True:
            print(visible(next(pieces)), end="", flush=True)
            has_printed = True
    except StopIteration as stop:
        written: Written = stop.value
        return written
    finally:
        pieces.close()
        if has_printed:
            print()


def _noting_unfinished(results: Iterable[Written | BadRow], unfinished: list[Written]) -> Iterator[Written | BadRow]:
    for result in results:
        if isinstance(result, Written) and not result.endings:
            unfinished.append(result)
        yield result


def choose_file(
    input: Data | None = None,
    *,
    story: StoryLike | None = None,
    endings: EndingsLike | None = None,
    output: FileName | None = None,
    format: str | None = None,
    resume: bool = False,
    model: JudgeLike = DEFAULT_JUDGE,
    device: Device | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    on_step: OnStep = no_progress,
    **options: Unpack[ChooseKeywords],
) -> None:
    """Chooses the best ending for each item of a file, or for one story, as `storyend choose` does.

    Args:
        input: A file of stories with their endings. With `story`, a file of that story's endings, one a row.
        story: One story.
        endings: That story's endings, in place of `input`.
        output, format, resume, on_step: As for `write_file`.
        model: The judge, as for `load_judge`, or one that is loaded already.
        device, precision, plugin, base: As for `load_writer`.
        **options: How to read the file, and how to reach a server.
    """
    engine, other_options = split_engine_options(options)
    read_options = ReadOptions.given(other_options)
    loading = load_options(device, precision, plugin, base, engine)
    warn_of_unused_loading(loading, [model])
    if story is not None and (input is None) != (endings is None):
        refuse_resume_of_one_story(resume)
        endings_file = None if input is None else as_file(input)
        endings = () if endings is None else endings
        _choose_for_story(story, endings, endings_file, read_options, model, loading, output, format, on_step)
    elif input is not None and endings is None:
        reading = _stories_in(input, read_options, endings=True)
        _choose_for_items(reading, model, loading, output, format, resume, on_step)
    else:
        raise StoryEndError("choose takes a STORY with --ending TEXT, or --input FILE. Give one of the two.")


def _choose_for_story(
    story: StoryLike,
    endings: EndingsLike,
    endings_file: FileName | None,
    read_options: ReadOptions,
    model: JudgeLike,
    loading: LoadOptions,
    output: FileName | None,
    format: str | None,
    on_step: OnStep,
) -> None:
    inputs = model_files(model)
    entries = None
    if endings_file is not None:
        entries = read_entries(endings_file, read_options)
        endings = entries.endings
        inputs.append(endings_file)
    else:
        warn_of_reading(read_options)
    item = replace(given_story(story), candidates=checked_endings(endings))
    with open_sink(output, format, RESULT_FORMATS, inputs) as sink:
        if entries:
            entries.shape.require_fits(sink)
        (choice,) = _reported([as_judge(model, loading).choose(item)], 1, on_step)
        if sink.format == "text":
            sink.write_lines(choice_lines(choice))
        elif entries and sink.format in TABLE_FORMATS:
            entries.save_ranked(sink, choice)
        else:
            save_choices(sink, [choice], Shape(), len(item.candidates))


def _choose_for_items(
    reading: Reading,
    model: JudgeLike,
    loading: LoadOptions,
    output: FileName | None,
    format: str | None,
    resume: bool,
    on_step: OnStep,
) -> None:
    inputs = [*reading.files, *model_files(model)]
    options = result_options(loading, reading.options)
    run = resumable("choose", [output], resume=resume, inputs=inputs, models={"model": model}, options=options)
    with run as journal, open_sink(output, format, RESULT_FORMATS, inputs) as sink:
        most_endings = max((len(item.candidates) or 1 for item in reading if isinstance(item, Story)), default=0)
        total = reading.survey()
        _shape(reading).require_fits(sink)
        results = _reported(as_judge(model, loading, journal).choose_many(reading), total, on_step)
        if sink.format == "text":
            sink.write_lines(map(choice_line, results))
        else:
            save_choices(sink, results, _shape(reading), most_endings)


def warn_of_reading(options: ReadOptions) -> None:
    # The encoding is also that of a story on standard input.
    warn_of_unused(options.model_dump(exclude_defaults=True, exclude={"encoding"}), "without --input")


def _stories_in(file: Data, options: ReadOptions, *, endings: bool = False) -> Reading:
    reading = Reading(as_file(file), options, endings=endings, stories_only=not endings)
    reading.require_stories()
    return reading


def _shape(reading: Reading | None) -> Shape:
    return Shape(reading.table.columns, reading.options.skip_bad, reading.table) if reading else Shape()


def _reported(results: Iterable[Result], total: int, on_step: OnStep) -> Iterator[Result]:
    """Passes the results on, while it reports progress and logs their warnings."""
    warned = 0
    for result in counted(results, total, on_step):
        warnings = getattr(result, "warnings", ())
        if warnings:
            warned += 1
        if warned <= _WARNED_STORIES:
            place = f"story {result.id}: " if total > 1 else ""
            for warning in warnings:
                log.warning("%s%s", place, warning)
        yield result
    if warned > _WARNED_STORIES:
        log.warning("%d more stories have warnings, which every format but text keeps", warned - _WARNED_STORIES)
