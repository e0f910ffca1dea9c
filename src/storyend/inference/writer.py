"""Writes endings, and lets a judge pick among them."""

from __future__ import annotations

import logging
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from storyend.chat.writer import PROMPT_OPTIONS
from storyend.errors import NoEnding, StoryEndError
from storyend.files.memory import given_story
from storyend.inference.batching import checked_stories, in_batches
from storyend.inference.handles import ModelHandle, loaded_model
from storyend.inference.judge import Judge, JudgeLike, as_judge
from storyend.inference.reranking import rerank
from storyend.inference.unused import candidate_count, unused_warnings
from storyend.keywords import RequestKeywords, flag_of
from storyend.options import Request, Reranking
from storyend.protocols import Streamer
from storyend.records import BadRow, Ending, Story, Written
from storyend.sources.base import Loaded, LoadOptions
from storyend.sources.functions import WriterFunction
from storyend.storage.journal import Journal, Row
from storyend.storage.opening import FileName
from storyend.text.closure import finished_and_rest
from storyend.text.stories import StoryLike

log = logging.getLogger(__name__)
_BATCH_STORIES = 64
_BATCH_ROWS = 640  # stories times the beam's width, which bounds the memory
_EVERY_WRITER = frozenset({"n", "ban", "for_children", "avoid", "seed", *Reranking.names()})
_ONCE_IGNORED = frozenset({"longest_copy"})  # released programs pass these to any writer


class WriteOptions(RequestKeywords, total=False):
    """The keywords of `Writer.write`. `judge` picks among the writer's candidates."""

    judge: JudgeLike | None


class Writer(ModelHandle):
    """A loaded writer, from `storyend.load_writer`. Load it once and use it often, from any thread."""

    def __init__(self, loaded: Loaded, load_options: LoadOptions, journal: Journal | None = None) -> None:
        """`load_options` are those for a judge that is given by name. `write_many` keeps its results in `journal`."""
        if loaded.proposer is None:
            raise loaded.wrong_kind("writer")
        super().__init__(loaded, replace(load_options, base=None, private=False))
        self._proposer = loaded.proposer
        self._journal = journal
        self._has_advised = load_options.quiet
        self._warned: set[str] = set()

    def write(self, story: StoryLike, **options: Unpack[WriteOptions]) -> list[Ending]:
        """Writes `n` different endings, best first.

        Args:
            story: A text, a list of its sentences, or a `Story`.
            **options: What to write and how to search, as the flags of `storyend write`.
        """
        request, judge = self.settle(options)
        self._warn_of_unused(request, judge, options, self.loaded.warned)
        (written,) = self._write_batch(request, judge, [given_story(story)])
        if not (written.endings or request.avoid):
            raise no_ending(self.name, request)
        return list(written.endings)

    def write_many(
        self, stories: Iterable[StoryLike | BadRow], **options: Unpack[WriteOptions]
    ) -> Iterator[Written | BadRow]:
        """Writes endings for each story, and yields the results in the same order.

        Args:
            stories: They are read a batch at a time, so they may be a stream. A `BadRow` is passed through.
                A story for which the model gives no ending has none, and a warning that says why.
            **options: As for `write`.
        """
        request, judge = self.settle(options)
        self._warn_of_unused(request, judge, options, self._warned)
        batch_size = max(1, min(_BATCH_STORIES, _BATCH_ROWS // max(request.beam, request.n)))
        work = partial(self._write_or_warn, request, judge)
        journal_pass = self._journal.next_pass(_restored) if self._journal else None
        return in_batches(checked_stories(stories), batch_size, work, self.loaded.concurrency, journal_pass)

    def stream(self, story: StoryLike, **options: Unpack[WriteOptions]) -> Generator[str, None, Written]:
        """Yields one ending piece by piece, as a chat model writes it. Any other ending comes as one piece.

        The pieces add up to the ending. Closing the generator stops the model. Its return value is the whole result.

        Args:
            story: A text, a list of its sentences, or a `Story`.
            **options: As for `write`, with `n` at 1. With a `judge`, nothing is yielded until it has picked.
        """
        request, judge = self.settle(options)
        if request.n > 1:
            raise StoryEndError("only one ending can be streamed. Leave n out, or use write.")
        self._warn_of_unused(request, judge, options, self._warned)
        return self._stream(given_story(story), request, judge)

    def settle(self, options: Mapping[str, Any]) -> tuple[Request, Judge | None]:
        """Checks the options, fills in this writer's defaults, and loads the judge if there is one.

        Args:
            options: The keywords of `write`, as a dict.
        """
        preset = self.loaded.preset
        values = dict(preset.options) if preset else {}
        values.update((key, value) for key, value in options.items() if value is not None and key != "judge")
        request = Request.of(values)
        self._require_supported(request)
        judge = options.get("judge")
        if judge is None and preset:
            judge = preset.judge
        return request, None if judge is None else as_judge(judge, self.load_options)

    def _warn_of_unused(self, request: Request, judge: Judge | None, given: WriteOptions, warned: set[str]) -> None:
        if self.load_options.quiet:
            return
        for warning in unused_warnings(self._proposer, request, given, has_judge=judge is not None):
            if warning not in warned:
                warned.add(warning)
                log.warning("%s: %s", self.name, warning)

    def _require_supported(self, request: Request) -> None:
        for name in request.changed():
            if name in _EVERY_WRITER or name in _ONCE_IGNORED or name in self._proposer.supports:
                continue
            flag = flag_of(name)
            if name in PROMPT_OPTIONS:
                raise StoryEndError(
                    f"{self.name} does not support {flag}. Pass a chat model, such as --model storyteller."
                )
            if name == "sentences" and "beam" in self._proposer.supports:
                raise StoryEndError(
                    f"{self.name} writes one sentence. For --sentences, pass --model lm or --model storyteller."
                )
            raise StoryEndError(f"{self.name} does not support {flag}. Leave it out, or name another --model.")

    def _stream(self, story: Story, request: Request, judge: Judge | None) -> Generator[str, None, Written]:
        if judge or request.avoid or not isinstance(self._proposer, Streamer):
            (written,) = self._write_batch(request, judge, [story])
            if not written.endings:
                raise no_ending(self.name, request)
            yield written.endings[0].text
            return written

        prefix_sentences, rest = _split_start(request)
        shown = ""
        with closing(self._proposer.stream(Story((*story.sentences, *prefix_sentences)), rest)) as beginnings:
            ending = None
            while ending is None:
                try:
                    text = next(beginnings)
                except StopIteration as stop:
                    ending = stop.value
                    text = ending.text
                text = " ".join([*prefix_sentences, text])
                if not text.startswith(shown):
                    raise NoEnding(
                        f"what {self.name} wrote first was not the ending. Ask again without streaming: "
                        "on a terminal, pass --format json or --output FILE."
                    )
                if not request.allows(story, text):
                    raise NoEnding("the start and the ending together make a banned phrase. Change --start or --ban.")
                if text != shown:
                    yield text.removeprefix(shown)
                    shown = text
        return self._result(story, [replace(ending, text=shown)], request, None)

    def _write_or_warn(self, request: Request, judge: Judge | None, stories: Sequence[Story]) -> list[Written]:
        try:
            return self._write_batch(request, judge, stories)
        except NoEnding as error:
            if len(stories) > 1:
                return [self._write_or_warn(request, judge, [story])[0] for story in stories]
            return [Written(stories[0].id, stories[0], (), self.name, judge.name if judge else None, (str(error),))]

    def _write_batch(self, request: Request, judge: Judge | None, stories: Sequence[Story]) -> list[Written]:
        plots = [Story(story.sentences) for story in stories]  # no writer sees a reference
        count = candidate_count(request, has_judge=judge is not None)
        candidates = self._propose(plots, request.model_copy(update={"candidates": count}))
        if judge is not None:
            named = [Story(story.sentences, story.id) for story in stories]  # a judge's error names its story
            candidates = rerank(named, candidates, judge, writer_weight=request.writer_weight)
        return [
            self._result(story, endings, request, judge) for story, endings in zip(stories, candidates, strict=True)
        ]

    def _propose(self, plots: Sequence[Story], request: Request) -> list[list[Ending]]:
        prefix_sentences, rest = _split_start(request)
        extended = [Story((*plot.sentences, *prefix_sentences)) for plot in plots]
        candidates = []
        for plot, endings in zip(plots, self._proposer.propose(extended, rest), strict=True):
            whole = [replace(ending, text=" ".join([*prefix_sentences, ending.text])) for ending in endings]
            # Checked here too, so that the bans hold for every source.
            candidates.append([ending for ending in whole if request.allows(plot, ending.text)])
        return candidates

    def _result(self, story: Story, candidates: Sequence[Ending], request: Request, judge: Judge | None) -> Written:
        if not self._has_advised and (advice := self.loaded.advice(story)):
            self._has_advised = True
            log.info("%s", advice)
        endings = candidates[: request.n]
        messages = list(self.loaded.caveats(story))
        for name in _ONCE_IGNORED - self._proposer.supports:
            if getattr(request, name) != Request.model_fields[name].default:
                messages.append(f"{flag_of(name)} has no effect on {self.name}.")
        for ending in endings:
            messages += ending.warnings
        if not endings and not request.avoid:
            messages.append(str(no_ending(self.name, request)))
        elif len(endings) < request.n:
            shortfall = f"found only {len(endings)} of {request.n} different endings."
            if "temperature" in self._proposer.supports:
                shortfall += " A higher --temperature finds more."
            messages.append(shortfall)
        warnings = tuple(dict.fromkeys(messages))
        rounded = tuple(Ending(ending.text, round(ending.score, 5), warnings=warnings) for ending in endings)
        return Written(story.id, story, rounded, self.name, judge.name if judge else None, warnings)


def _restored(story: Story, row: Row) -> Written:
    warnings = tuple(row["warnings"])
    endings = tuple(Ending(**ending, warnings=warnings) for ending in row["endings"])
    return Written(story.id, story, endings, row["model"], row["judge"], warnings)


def _split_start(request: Request) -> tuple[tuple[str, ...], Request]:
    """The whole sentences of the user's start, which count as more of the story, and the request for the rest."""
    prefix_sentences, unfinished = finished_and_rest(request.start or "")
    avoid = tuple(text.removeprefix(" ".join(prefix_sentences)) for text in request.avoid)
    return prefix_sentences, request.model_copy(update={"start": unfinished or None, "avoid": avoid})


def no_ending(model: str, request: Request) -> NoEnding:
    """The error for a result without an ending."""
    if request.avoid:
        return NoEnding("found no ending unlike those to avoid. Avoid fewer, or raise the temperature.")
    if request.ban or request.for_children:
        return NoEnding(f"{model} found no ending without a banned word. Ban fewer, or try another model.")
    return NoEnding(f"{model} wrote no usable ending. Try another model.")


WriterLike = FileName | Writer | WriterFunction


def as_writer(model: WriterLike, options: LoadOptions, journal: Journal | None = None) -> Writer:
    if isinstance(model, ModelHandle):
        # A judge that is named later runs where this model does.
        options = replace(model.load_options, plugins=options.plugins)
    return Writer(loaded_model(model, options), options, journal)
