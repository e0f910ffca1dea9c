"""Writes endings, and lets a judge pick among them."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

from storyend.errors import StoryEndError
from storyend.inference.batching import checked_stories, in_batches
from storyend.inference.judge import Judge, JudgeLike, as_judge
from storyend.inference.reranking import rerank
from storyend.keywords import RequestKeywords
from storyend.options import Request, Reranking
from storyend.records import BadRow, Ending, Story, Written
from storyend.sources.base import Loaded, LoadOptions
from storyend.sources.functions import WriterFunction
from storyend.sources.presets import PRESETS
from storyend.sources.table import load
from storyend.storage.opening import FileName
from storyend.text.closure import finished_and_rest
from storyend.text.stories import StoryLike, as_story

log = logging.getLogger(__name__)
_BATCH_STORIES = 64
_BATCH_ROWS = 640  # stories times the beam's width, which bounds the memory
_EVERY_WRITER = frozenset({"n", "avoid", "seed", *Reranking.names()})
_ONCE_IGNORED = frozenset({"longest_copy"})  # released programs pass these to any writer


class WriteOptions(RequestKeywords, total=False):
    """The keywords of `Writer.write`. `judge` picks among the writer's candidates."""

    judge: JudgeLike | None


class Writer:
    """A loaded writer, from `storyend.load_writer`. Load it once and use it often, from any thread."""

    def __init__(self, loaded: Loaded, load_options: LoadOptions) -> None:
        """`load_options` are those for a judge that is given by name."""
        if loaded.proposer is None:
            raise loaded.wrong_kind("writer")
        self.loaded = loaded
        self.name = loaded.name
        self.load_options = replace(load_options, base=None, trainable=False)
        self._proposer = loaded.proposer

    def write(self, story: StoryLike, **options: Unpack[WriteOptions]) -> list[Ending]:
        """Writes `n` different endings, best first.

        Args:
            story: A text, a list of its sentences, or a `Story`.
            **options: What to write and how to search, as the flags of `storyend write`.
        """
        request, judge = self.settle(options)
        (written,) = self._write_batch(request, judge, [as_story(story)])
        return list(written.endings)

    def write_many(
        self, stories: Iterable[StoryLike | BadRow], **options: Unpack[WriteOptions]
    ) -> Iterator[Written | BadRow]:
        """Writes endings for each story, and yields the results in the same order.

        Args:
            stories: They are read a batch at a time, so they may be a stream. A `BadRow` is passed through.
            **options: As for `write`.
        """
        request, judge = self.settle(options)
        batch_size = max(1, min(_BATCH_STORIES, _BATCH_ROWS // max(request.beam, request.n)))
        return in_batches(checked_stories(stories), batch_size, partial(self._write_batch, request, judge))

    def settle(self, options: WriteOptions) -> tuple[Request, Judge | None]:
        """Checks the options, fills in this writer's defaults, and loads the judge if there is one.

        Args:
            options: The keywords of `write`, as a dict.
        """
        preset = PRESETS.get(self.name)
        values = dict(preset.options) if preset else {}
        values.update((key, value) for key, value in options.items() if value is not None and key != "judge")
        request = Request.of(values)
        self._require_supported(request)
        judge = options.get("judge")
        if judge is None and preset:
            judge = preset.judge
        return request, None if judge is None else as_judge(judge, self.load_options)

    def _require_supported(self, request: Request) -> None:
        for name in request.changed():
            if name in _EVERY_WRITER or name in self._proposer.supports:
                continue
            flag = "--" + name.replace("_", "-")
            if name == "sentences" and "beam" in self._proposer.supports:
                raise StoryEndError(
                    f"{self.name} writes one sentence. For --sentences, pass --model lm or --model best."
                )
            if name not in _ONCE_IGNORED:
                raise StoryEndError(f"{self.name} does not support {flag}. Leave it out, or name another --model.")
            log.warning("%s has no effect on %s", flag, self.name)

    def _write_batch(self, request: Request, judge: Judge | None, stories: Sequence[Story]) -> list[Written]:
        plots = [Story(story.sentences) for story in stories]  # no writer sees a reference
        count = max(request.candidates, 2 * request.n) if judge else request.n
        candidates = self._propose(plots, request.model_copy(update={"candidates": count}))
        if judge is not None:
            candidates = rerank(plots, candidates, judge, writer_weight=request.writer_weight)
        return [
            self._result(story, endings, request, judge) for story, endings in zip(stories, candidates, strict=True)
        ]

    def _propose(self, plots: Sequence[Story], request: Request) -> list[list[Ending]]:
        """The whole sentences of the user's start count as more of the story, which the writer goes on from."""
        prefix_sentences, unfinished = finished_and_rest(request.start or "")
        avoid = tuple(text.removeprefix(" ".join(prefix_sentences)) for text in request.avoid)
        request = request.model_copy(update={"start": unfinished or None, "avoid": avoid})
        extended = [Story((*plot.sentences, *prefix_sentences)) for plot in plots]
        candidates = []
        for endings in self._proposer.propose(extended, request):
            candidates.append([replace(ending, text=" ".join([*prefix_sentences, ending.text])) for ending in endings])
        return candidates

    def _result(self, story: Story, candidates: Sequence[Ending], request: Request, judge: Judge | None) -> Written:
        endings = candidates[: request.n]
        messages = list(self.loaded.caveats(story))
        for ending in endings:
            messages += ending.warnings
        if len(endings) < request.n:
            shortfall = f"found only {len(endings)} of {request.n} different endings."
            if "temperature" in self._proposer.supports:
                shortfall += " A higher --temperature finds more."
            messages.append(shortfall)
        warnings = tuple(dict.fromkeys(messages))
        rounded = tuple(Ending(ending.text, round(ending.score, 5), warnings=warnings) for ending in endings)
        return Written(story.id, story, rounded, self.name, judge.name if judge else None, warnings)


WriterLike = FileName | Writer | WriterFunction


def as_writer(model: WriterLike, options: LoadOptions) -> Writer:
    if isinstance(model, Writer | Judge):
        # A judge that is named later runs where this model does.
        return Writer(model.loaded, replace(model.load_options, plugins=options.plugins))
    return Writer(load(model, options), options)
