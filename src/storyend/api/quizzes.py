"""`quiz`: "pick the right ending" items from finished stories."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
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
from storyend.api.files import ChooseKeywords
from storyend.api.unused import warn_of_unused_loading
from storyend.concurrency import ordered_map
from storyend.errors import NoEnding, StoryEndError
from storyend.files.memory import Data, as_file
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.files.sinks import open_sink
from storyend.inference.handles import loaded_model
from storyend.inference.judge import JudgeLike, as_judge
from storyend.inference.writer import WriterLike
from storyend.options import Steering
from storyend.pretrained.extra import has_extra
from storyend.quizzes.items import RULES, Quiz, QuizItem, SkippedStory
from storyend.quizzes.making import QuizMaker, with_last_sentence_as_ending
from storyend.quizzes.options import QuizOptions
from storyend.quizzes.saving import QUIZ_FORMATS, save_quiz
from storyend.records import BadRow, Story
from storyend.sources.base import Loaded, LoadOptions
from storyend.sources.presets import default_reviewer
from storyend.sources.table import model_files
from storyend.storage.opening import FileName
from storyend.wording import count_of

log = logging.getLogger(__name__)

QUIZ_WRITER = "storyteller"


def quiz(
    input: Data,
    *,
    output: FileName | None = None,
    format: str | None = None,
    choices: int | None = None,
    seed: int | None = None,
    title: str | None = None,
    model: WriterLike | None = None,
    judge: JudgeLike | None = None,
    margin: float | None = None,
    ban: Sequence[str] | None = None,
    for_children: bool | None = None,
    device: Device | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    on_step: OnStep = no_progress,
    **options: Unpack[ChooseKeywords],
) -> Quiz:
    """Makes a "pick the right ending" item of each finished story. The result names those that gave no sound item.

    Args:
        input: A file of stories, an open file, a DataFrame, a dataset or a list. Without a column of endings, each
            story's last sentence is its ending.
        output: A file to save the quiz in, or `-` for standard output. By default, it is only returned.
        format: `text`, `html`, `gift`, `csv`, `tsv`, `xlsx`, `jsonl` or `json`. By default, the output's extension.
        choices: The endings of an item, from 2 (the default) to 4.
        seed: Settles the samples and the order of the endings. By default, 0.
        title: The heading of the sheet, and the name of the questions in Moodle.
        model: The chat model that writes the wrong endings, or `rules` for none. By default, the storyteller if the
            extra `pretrained` is installed.
        judge: The judge that must prefer the right ending. By default, `cross-encoder` with the extra, else `logic`.
        margin: By how much the judge's score must be higher for the right ending. By default, 0.5.
        ban, for_children: What no wrong ending may hold, as for `write`.
        device, precision, plugin, base: As for `load_writer`. `base` is for `model` alone.
        on_step: Called as `on_step(done, total)` after each story.
        **options: How to read the file, and how to reach a server.
    """
    settings = QuizOptions.given({"choices": choices, "seed": seed, "title": title, "margin": margin})
    steering = Steering.given({"ban": ban, "for_children": for_children})
    engine, read_options = split_engine_options(options)
    loading = load_options(device, precision, plugin, base, engine)
    if model is None and has_extra("xllamacpp", "gguf", "huggingface_hub"):
        model = QUIZ_WRITER
    if judge is None:
        judge = default_reviewer()
    warn_of_unused_loading(loading, [None if model == RULES else model, judge])
    reading = Reading(as_file(input), ReadOptions.given(read_options))
    rows = _finished_stories(reading)
    stories = [row for row in rows if isinstance(row, Story)]

    inputs = [*reading.files, *model_files(model, judge)]
    is_saved = output is not None or format is not None
    with open_sink(output, format, QUIZ_FORMATS, inputs) if is_saved else nullcontext() as sink:
        writer = _writer(model, loading)
        chat = writer.chat_writer() if writer else None
        maker = QuizMaker(chat, as_judge(judge, replace(loading, base=None)), settings, steering)

        def item_of(row: Story | BadRow) -> QuizItem | SkippedStory:
            return SkippedStory(row.id, row.error) if isinstance(row, BadRow) else maker.item(row, stories)

        workers = writer.concurrency if writer else None
        results = list(counted(ordered_map(item_of, rows, workers or 1), len(rows), on_step))
        result = maker.quiz(results, _no_chat_reason(model, writer))
        _report(result)
        if sink:
            require_items(result)
            save_quiz(sink, result)
    return result


def require_items(result: Quiz) -> None:
    """An empty quiz is not worth a file."""
    if not result.items:
        first = result.skipped[0]
        raise NoEnding(f"no story gave a sound item, so there is no quiz. Story {first.id}: {first.reason}")


def _finished_stories(reading: Reading) -> list[Story | BadRow]:
    reading.require_stories()
    if reading.holds == "cloze" and reading.columns.label:
        return [_with_right_candidate(row) if isinstance(row, Story) else row for row in reading]
    if reading.columns.ending or reading.last_is_ending:
        return list(reading)
    if reading.holds == "cloze" or reading.options.last_sentence == "context":
        raise StoryEndError(
            f"{reading.name} does not say which ending is each story's own. "
            "Pass --ending-column NAME, or --last-sentence ending."
        )
    log.info("%s has no column of endings, so each story's last sentence is its ending", reading.name)
    return [with_last_sentence_as_ending(row) if isinstance(row, Story) else row for row in reading]


def _with_right_candidate(story: Story) -> Story | BadRow:
    ending = story.candidates[story.label - 1] if story.label else story.ending
    if not ending:
        return BadRow(story.id, "its label is empty. Give the right ending's number.", story.cells)
    return replace(story, ending=ending, candidates=(), label=None)


def _writer(model: WriterLike | None, loading: LoadOptions) -> Loaded | None:
    if model is None or model == RULES:
        return None
    try:
        return loaded_model(model, loading).require("writer")
    except StoryEndError as error:
        error.add_note("With --model rules, a weaker quiz needs no chat model.")
        raise


def _no_chat_reason(model: WriterLike | None, writer: Loaded | None) -> str:
    if model is None:
        return 'For better ones, run: pip install "storyend[pretrained]"'
    remedy = "For better ones, pass --model storyteller, or another chat model."
    return f"{writer.name} is not a chat model. {remedy}" if writer else remedy


def _report(result: Quiz) -> None:
    for warning in result.warnings:
        log.warning("%s", warning)
    for item in result.items:
        for warning in item.warnings:
            log.warning("story %s: %s", item.id, warning)
    for story in result.skipped:
        log.warning("story %s was left out: %s", story.id, story.reason)
    total = count_of(len(result.items) + len(result.skipped), "story", "stories")
    made = count_of(len(result.items), "item")
    log.info("made %s of %s, with wrong endings by %s, checked by %s", made, total, result.model, result.judge)
