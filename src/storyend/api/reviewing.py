"""Reviewing one story's endings, a class's file of them, or a file of stories."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Unpack

from storyend.api.common import (
    Device,
    Names,
    OnStep,
    counted,
    load_options,
    no_progress,
    split_engine_options,
)
from storyend.api.files import ChooseKeywords, warn_of_reading
from storyend.api.models import load_judge
from storyend.api.resuming import refuse_resume_of_one_story, result_options, resumable
from storyend.api.unused import warn_of_unused_loading
from storyend.errors import StoryEndError
from storyend.files.entries import read_class
from storyend.files.layouts import NoStoryColumn
from storyend.files.memory import Data, as_file, given_story
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.files.results import RESULT_FORMATS, Shape
from storyend.files.reviews import save_reviewed_endings, save_reviews
from storyend.files.sinks import TABLE_FORMATS, open_sink
from storyend.inference.judge import JudgeLike, as_judge
from storyend.keywords import EngineKeywords
from storyend.records import BadRow, Review, ReviewCount, Story
from storyend.render.reviews import review_lines, story_review_lines
from storyend.sources.base import LoadOptions
from storyend.sources.presets import default_reviewer
from storyend.sources.table import model_files
from storyend.storage.journal import Journal
from storyend.storage.opening import FileName
from storyend.text.stories import EndingsLike, StoryLike, given_endings

log = logging.getLogger(__name__)
_LOGGED_WARNINGS = 10  # the rest are only counted


def review(
    story: StoryLike,
    endings: EndingsLike | None = None,
    *,
    model: JudgeLike | None = None,
    device: Device | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    **engine: Unpack[EngineKeywords],
) -> Review:
    """Says of each ending how well it fits the story, and what is wrong with it.

    Args:
        story: A text, a list of its sentences, or a `Story`.
        endings: Any number of endings. By default, the `Story`'s own.
        model: The judge, as for `load_judge`. By default `cross-encoder`, or `logic` without the extra `pretrained`.
        device, precision, plugin, base: As for `load_writer`.
        **engine: How to reach a server, and the size of a chat model's context.
    """
    name = default_reviewer() if model is None else model
    judge = load_judge(name, device=device, precision=precision, plugin=plugin, base=base, **engine)
    return judge.review(story, endings)


def review_file(
    input: Data | None = None,
    *,
    story: StoryLike | None = None,
    endings: EndingsLike | None = None,
    output: FileName | None = None,
    format: str | None = None,
    resume: bool = False,
    model: JudgeLike | None = None,
    device: Device | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    on_step: OnStep = no_progress,
    **options: Unpack[ChooseKeywords],
) -> ReviewCount:
    """Reviews the endings of a file, or of one story, as `storyend review` does, and counts them.

    A row that cannot be reviewed gets a message of its own, with or without `skip_bad`.

    Args:
        input: A file of stories with their endings. With `story`, a file of that story's endings, one a row.
        story: One story.
        endings: That story's endings, in place of `input`.
        output, format, resume, on_step: As for `write_file`.
        model: The judge, as for `review`.
        device, precision, plugin, base: As for `load_writer`.
        **options: How to read the file, and how to reach a server.
    """
    engine, other_options = split_engine_options(options)
    read_options = ReadOptions.given(other_options)
    loading = load_options(device, precision, plugin, base, engine)
    run = _Run(default_reviewer() if model is None else model, loading, output, format, resume, on_step)
    warn_of_unused_loading(loading, [run.model])
    if story is not None and input is None and endings is not None:
        refuse_resume_of_one_story(resume)
        warn_of_reading(read_options)
        return run.review_endings(given_story(story), endings)
    if input is None or endings is not None:
        raise StoryEndError("review takes a STORY with --ending TEXT, or --input FILE. Give one of the two.")

    read_options = read_options.model_copy(update={"skip_bad": True})
    if story is None:
        count = run.review_stories(as_file(input), read_options)
    else:
        count = run.review_class(given_story(story), as_file(input), read_options)
    log.info("%s", count)
    return count


@dataclass(frozen=True)
class _Run:
    """The judge, and where its reviews go."""

    model: JudgeLike
    loading: LoadOptions
    output: FileName | None
    format: str | None
    resume: bool
    on_step: OnStep

    def review_endings(self, story: Story, endings: EndingsLike) -> ReviewCount:
        texts = given_endings(endings)
        with open_sink(self.output, self.format, RESULT_FORMATS, model_files(self.model)) as sink:
            result = as_judge(self.model, self.loading).review(story, texts)
            list(_reported([result], 1, self.on_step))
            if sink.format in TABLE_FORMATS:
                cells = [{"story": str(story), "ending": text} for text in texts]
                save_reviewed_endings(sink, result, Shape(("story", "ending")), cells)
            elif sink.format == "text":
                sink.write_lines(review_lines(result, [f"ending {number + 1}" for number in range(len(texts))]))
            else:
                sink.write_objects([result.to_dict()])
        return ReviewCount().plus(result)

    def review_class(self, story: Story, file: FileName, options: ReadOptions) -> ReviewCount:
        entries = read_class(file, options)
        inputs = [file, *model_files(self.model)]
        run = self._resumable(inputs, options, story)
        with run as journal, open_sink(self.output, self.format, RESULT_FORMATS, inputs) as sink:
            entries.shape.require_fits(sink)
            judge = as_judge(self.model, self.loading, journal)
            result = judge.review(story, [text or "" for _, text in entries.rows], on_step=self.on_step)
            endings = []
            for (row, _), ending in zip(entries.rows, result.endings, strict=True):
                endings.append(replace(ending, error=row.fault) if row.fault else ending)
            result = replace(result, endings=tuple(endings))
            list(_reported([result], 1, no_progress))
            if sink.format in TABLE_FORMATS:
                save_reviewed_endings(sink, result, entries.shape, [row.cells for row, _ in entries.rows])
            elif sink.format == "text":
                sink.write_lines(review_lines(result, entries.labels()))
            else:
                sink.write_objects([result.to_dict()])
        return ReviewCount().plus(result)

    def review_stories(self, file: FileName, options: ReadOptions) -> ReviewCount:
        try:
            reading = Reading(file, options, unchecked_endings=True)
        except NoStoryColumn as error:
            raise StoryEndError(
                f"{error} If the file has only the endings of one story, give that story too."
            ) from error
        reading.require_stories()
        count = ReviewCount()

        def counting(results: Iterable[Review | BadRow]) -> Iterator[Review | BadRow]:
            nonlocal count
            for result in results:
                count = count.plus(result)
                yield result

        inputs = [*reading.files, *model_files(self.model)]
        run = self._resumable(inputs, options)
        with run as journal, open_sink(self.output, self.format, RESULT_FORMATS, inputs) as sink:
            most_endings = max((len(item.candidates) for item in reading if isinstance(item, Story)), default=1)
            shape = Shape(reading.table.columns, table=reading.table)
            shape.require_fits(sink)
            reviews = as_judge(self.model, self.loading, journal).review_many(reading)
            results = counting(_reported(reviews, reading.survey(), self.on_step))
            if sink.format in TABLE_FORMATS:
                save_reviews(sink, results, shape, most_endings)
            elif sink.format == "text":
                sink.write_lines(line for result in results for line in story_review_lines(result))
            else:
                sink.write_objects(result.to_dict() for result in results)
        return count

    def _resumable(
        self, inputs: Iterable[FileName], options: ReadOptions, story: Story | None = None
    ) -> AbstractContextManager[Journal | None]:
        return resumable(
            "review",
            [self.output],
            resume=self.resume,
            inputs=inputs,
            models={"model": self.model},
            options=result_options(self.loading, options),
            story=story,
        )


def _reported(results: Iterable[Review | BadRow], total: int, on_step: OnStep) -> Iterator[Review | BadRow]:
    """Passes the results on, while it reports progress. A class shares its story, so a warning is logged once."""
    seen: set[str] = set()
    for result in counted(results, total, on_step):
        warnings = result.warnings if isinstance(result, Review) else ()
        for warning in warnings:
            if warning not in seen and len(seen) < _LOGGED_WARNINGS:
                log.warning("%s%s", f"first at story {result.id}: " if total > 1 else "", warning)
            seen.add(warning)
        yield result
    if len(seen) > _LOGGED_WARNINGS:
        log.warning("there are %d more warnings, which every format but text keeps", len(seen) - _LOGGED_WARNINGS)
