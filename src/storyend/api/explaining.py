"""Explaining."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import Any

from storyend.api.common import DEFAULT_JUDGE, DEFAULT_WRITER, Names, model_files
from storyend.api.models import load_judge, load_writer
from storyend.explanations import Explanation
from storyend.files.sinks import open_sink
from storyend.storage.opening import FileName
from storyend.text.stories import StoryLike, as_story, checked_endings, collection

log = logging.getLogger(__name__)
FORMATS = ("text", "json", "svg", "html")


def explain(
    story: StoryLike,
    endings: Iterable[str] | None = None,
    *,
    model: Any = DEFAULT_WRITER,
    judge: Any = DEFAULT_JUDGE,
    output: FileName | None = None,
    format: str | None = None,
    device: str | None = None,
    precision: str = "fp32",
    plugin: Names = (),
) -> Explanation:
    """The story's trees and clue chain, and what the writer and the judge make of each ending.

    Without `endings`, the writer writes one. `None` for either model leaves its part out. The
    explanation is also written where `output` or `format` is given.
    """
    checked = as_story(story)
    given = [] if endings is None else list(collection(endings, "endings"))
    texts = checked_endings(given) if given else ()
    with open_sink(output, format, FORMATS, model_files(model, judge)) as sink:
        from storyend.inference import explaining

        writer = None if model is None else load_writer(model, device=device, precision=precision, plugin=plugin)
        scorer = None if judge is None else load_judge(judge, device=device, precision=precision, plugin=plugin)
        explanation = explaining.explain(checked, texts, writer, scorer)
        if output is not None or format is not None:
            for warning in explanation.warnings:
                log.warning("%s", warning)
            if sink.format == "json":
                sink.write_object(explanation.to_dict())
            else:
                forms = {"text": Explanation.__str__, "svg": Explanation.to_svg, "html": Explanation.to_html}
                sink.write_lines([forms[sink.format](explanation)])
    return explanation
