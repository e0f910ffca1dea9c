"""Explaining."""

from __future__ import annotations

import logging
from typing import Unpack

from storyend.api.common import DEFAULT_JUDGE, DEFAULT_WRITER, Device, Names, load_options
from storyend.api.unused import warn_of_unused_loading
from storyend.explanations import Explanation
from storyend.files.memory import given_story
from storyend.files.sinks import Sink, open_sink
from storyend.inference.judge import JudgeLike, as_judge
from storyend.inference.writer import WriterLike, as_writer
from storyend.keywords import EngineKeywords
from storyend.sources.table import model_files
from storyend.storage.opening import FileName
from storyend.text.stories import EndingsLike, StoryLike, checked_endings, ending_texts

log = logging.getLogger(__name__)
FORMATS = ("text", "json", "svg", "html")


def explain(
    story: StoryLike,
    endings: EndingsLike | None = None,
    *,
    model: WriterLike | None = DEFAULT_WRITER,
    judge: JudgeLike | None = DEFAULT_JUDGE,
    output: FileName | None = None,
    format: str | None = None,
    device: Device | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    **engine: Unpack[EngineKeywords],
) -> Explanation:
    """Gives a verdict on each ending, then the story's dependency trees and what the models make of it.

    Args:
        story: A text, a list of its sentences, or a `Story`.
        endings: The endings to explain. By default, the writer writes one.
        model: The writer whose attention is shown; `None` leaves that part out.
        judge: The judge whose reasons are shown; `None` leaves that part out.
        output: A file to write the explanation to as well; `-` is standard output.
        format: `text`, `json`, `svg` or `html`. By default, the output's extension, else text.
        device, precision, plugin: As for `load_writer`.
        **engine: How to reach a server, and the size of a chat model's context.
    """
    checked = given_story(story)
    given = [] if endings is None else ending_texts(endings)
    texts = checked_endings(given) if given else ()
    with open_sink(output, format, FORMATS, model_files(model, judge)) as sink:
        from storyend.inference import explaining  # imports spaCy, so only once the arguments are known to be good

        loading = load_options(device, precision, plugin, engine=engine)
        warn_of_unused_loading(loading, [model, judge])
        writer = None if model is None else as_writer(model, loading)
        scorer = None if judge is None else as_judge(judge, loading)
        explanation = explaining.explain(checked, texts, writer, scorer)
        if output is not None or format is not None:
            _save(explanation, sink)
    return explanation


def _save(explanation: Explanation, sink: Sink) -> None:
    for warning in explanation.warnings:
        log.warning("%s", warning)
    if sink.format == "json":
        sink.write_object(explanation.to_dict())
    elif sink.format == "svg":
        sink.write_lines([explanation.to_svg()])
    elif sink.format == "html":
        sink.write_lines([explanation.to_html()])
    else:
        sink.write_lines([str(explanation)])
