"""`write` and `choose` as the commands run them: from a story or a file, to standard output or a file."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from storyend.api.common import (
    DEFAULT_JUDGE,
    DEFAULT_WRITER,
    Names,
    OnStep,
    counted,
    model_files,
    no_progress,
    split_options,
)
from storyend.api.models import load_judge, load_writer
from storyend.decoding.settings import Decoding
from storyend.errors import StoryEndError
from storyend.files.entries import read_entries
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.files.results import RESULT_FORMATS, Shape, save_choices, save_written
from storyend.files.sinks import TABLE_FORMATS, open_sink
from storyend.records import BadRow, Story
from storyend.render.terminal import choice_line, choice_lines, written_line
from storyend.storage.opening import FileName
from storyend.text.stories import StoryLike, as_story, checked_endings

log = logging.getLogger(__name__)
_WARNED = 10  # stories; the rest are only counted


def write_file(
    input: FileName | None = None,
    *,
    story: StoryLike | None = None,
    output: FileName | None = None,
    format: str | None = None,
    model: Any = DEFAULT_WRITER,
    judge: Any = None,
    device: str | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    on_step: OnStep = no_progress,
    **options: Any,
) -> None:
    """Writes endings for each story of `input`, or for one `story`, to `output` or standard output."""
    read_options, decoding = split_options(options)
    n = Decoding.of(decoding).n
    if (input is None) == (story is None):
        raise StoryEndError("write takes a STORY or --input FILE. Give one of the two.")
    reading = None if input is None else _stories_in(input, read_options)
    stories: Iterable[Story | BadRow] = reading or [as_story(story or "")]
    inputs = [*(reading.files if reading else ()), *model_files(model, judge)]
    with open_sink(output, format, RESULT_FORMATS, inputs) as sink:
        total = reading.survey() if reading else 1
        writer = load_writer(model, device=device, precision=precision, plugin=plugin, base=base)
        results = _warned(counted(writer.write_many(stories, judge=judge, **decoding), total, on_step), total)
        if sink.format == "text":
            sink.write_lines(written_line(result, "\t" if reading else "\n") for result in results)
        else:
            save_written(sink, results, _shape(reading), n)


def choose_file(
    input: FileName | None = None,
    *,
    story: StoryLike | None = None,
    endings: Iterable[str] | None = None,
    output: FileName | None = None,
    format: str | None = None,
    model: Any = DEFAULT_JUDGE,
    device: str | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    on_step: OnStep = no_progress,
    **options: Any,
) -> None:
    """Chooses for each item of `input`, or for one `story` between its `endings` or those that `input` lists."""
    read_options = ReadOptions.given(options)
    if (input is None) == (endings is None) or (input is None and story is None):
        raise StoryEndError("choose takes a STORY with --ending TEXT, or --input FILE. Give one of the two.")
    reading = entries = None
    stories: Iterable[Story | BadRow]
    if story is not None:
        entries = None if input is None else read_entries(input, read_options)
        stories = [replace(as_story(story), candidates=checked_endings(entries.endings if entries else endings or ()))]
    else:
        stories = reading = _stories_in(input or "", read_options, endings=True)
    inputs = [*(reading.files if reading else [input] if input else []), *model_files(model)]
    with open_sink(output, format, RESULT_FORMATS, inputs) as sink:
        most = max((len(item.candidates) or 1 for item in stories if isinstance(item, Story)), default=0)
        total = reading.survey() if reading else 1
        judge = load_judge(model, device=device, precision=precision, plugin=plugin, base=base)
        results = _warned(counted(judge.choose_many(stories), total, on_step), total)
        if sink.format == "text":
            sink.write_lines(map(choice_line, results) if reading else choice_lines(next(results)))
        elif entries and sink.format in TABLE_FORMATS:
            entries.save_ranked(sink, next(results))
        else:
            save_choices(sink, results, _shape(reading), most)


def _stories_in(file: FileName, options: ReadOptions, *, endings: bool = False) -> Reading:
    reading = Reading(file, options, endings=endings)
    reading.require_stories()
    return reading


def _shape(reading: Reading | None) -> Shape:
    return Shape(reading.table.columns, reading.options.skip_bad) if reading else Shape()


def _warned(results: Iterable[Any], total: int) -> Iterator[Any]:
    warned = 0
    for result in results:
        warnings = getattr(result, "warnings", ())
        warned += bool(warnings)
        for warning in warnings if warned <= _WARNED else ():
            log.warning("%s%s", f"story {result.id}: " if total > 1 else "", warning)
        yield result
    if warned > _WARNED:
        log.warning("%d more stories have warnings, which every format but text keeps", warned - _WARNED)
