"""The models that a server was started with. A request names one of these, and never a path."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from storyend.api.common import DEFAULT_JUDGE, DEFAULT_WRITER
from storyend.api.models import list_models
from storyend.api.systems import ModelLike
from storyend.chat.user_files import read_examples, read_template
from storyend.errors import StoryEndError
from storyend.inference.handles import loaded_model
from storyend.inference.judge import Judge
from storyend.inference.writer import Writer
from storyend.options import Request
from storyend.pretrained.extra import has_extra
from storyend.progress import Abandoned, Step, watching
from storyend.sources.base import Loaded, LoadOptions
from storyend.sources.checkpoints import is_storyteller
from storyend.sources.presets import ALIASES, BEST_JUDGE
from storyend.sources.table import load, needs_extra
from storyend.web.batching import SLICE, Batcher
from storyend.web.schemas import ServedModel

ServedKind = Literal["writer", "judge"]
_KINDS: tuple[ServedKind, ...] = ("writer", "judge")
_STEERING = ("instruction", "mood", "start")


@dataclass
class Served:
    """A model in one role, with its queue. Without `loaded`, it is loaded at its first request."""

    name: str
    kind: ServedKind
    summary: str
    options: LoadOptions
    batcher: Batcher
    steering: Request
    loaded: Loaded | None = None
    is_prepared: bool = False
    step: Step | None = None  # of the download or conversion that is under way
    _writer: Writer | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def prepare(self, abandoned: threading.Event) -> None:
        """Loads the model, and the judge that a preset has. Once `abandoned` is set, a download ends."""

        def watch(step: Step) -> None:
            if abandoned.is_set():
                raise Abandoned
            self.step = step

        try:
            with suppress(Abandoned), watching(watch):
                self._load()
                if self.kind == "writer":
                    self.writer().settle({})
                self.is_prepared = True
        finally:
            self.step = None

    def writer(self) -> Writer:
        if self._writer is None:
            self._writer = Writer(self._load(), replace(self.options, quiet=True))
        return self._writer

    def write_options(self, requested: Mapping[str, Any]) -> dict[str, Any]:
        """A request's options, with the server's own steering. Its prompt and examples are for chat models only."""
        options = dict(requested)
        options["ban"] = (*self.steering.ban, *requested.get("ban", ()))
        options["for_children"] = self.steering.for_children or requested.get("for_children", False)
        proposer = self._load().proposer
        if proposer and "prompt" in proposer.supports:
            options |= self.steering.model_dump(include={"prompt", "examples", "shots"})
        return options

    def judge(self) -> Judge:
        return Judge(self._load(), self.options)

    def slice_size(self, judge: Served | None = None) -> int:
        """The most stories for one turn, with `judge` picking among the endings if there is one.

        A model that takes stories one at a time gets one, as does a model that is not loaded yet and might.
        """
        if self.loaded is None or self.loaded.concurrency is not None:
            return 1
        if judge is None:
            return SLICE
        if judge.loaded is None:
            return 1
        return min(judge.loaded.concurrency or SLICE, SLICE)

    def is_chat_model(self) -> bool:
        """Only bundled models wait to be loaded."""
        return self.loaded.chat_writer() is not None if self.loaded else is_storyteller(self.name)

    def described(self) -> ServedModel:
        return ServedModel(self.name, self.kind, self.summary, self.loaded is not None, self._heeded())

    def _heeded(self) -> list[str]:
        if self.kind == "judge":
            return []
        if self.loaded and self.loaded.proposer:
            return [name for name in _STEERING if name in self.loaded.proposer.supports]
        return [name for name in _STEERING if name != "instruction" or self.is_chat_model()]

    def _load(self) -> Loaded:
        with self._lock:
            if self.loaded is None:
                self.loaded = load(self.name, self.options)
            return self.loaded


class ModelPool:
    def __init__(
        self, models: Sequence[ModelLike], options: LoadOptions, *, queue: int, steering_for_all: Request | None = None
    ) -> None:
        """Without `models`, the bundled ones. Of those, one that may need a download loads at its first request."""
        self.served: list[Served] = []
        self._options, self._queue = options, queue
        self._steering = steering_for_all or Request()
        # Read now, so that a bad file stops the server, and no client is told its name.
        if self._steering.prompt:
            read_template(self._steering.prompt)
        if self._steering.examples:
            read_examples(self._steering.examples, self._steering.shots)
        self._bundled = {info.name: info for info in list_models() if info.megabytes is not None}
        if not models and (default_writer := os.environ.get("STORYEND_WRITER")):
            writer = load(default_writer, options).require("writer")
            self._add(writer.name, "writer", writer)
        for model in models or (DEFAULT_WRITER, DEFAULT_JUDGE):
            loaded = loaded_model(model, options)
            kinds = [kind for kind in _KINDS if kind in loaded.kinds()]
            if not kinds:
                raise StoryEndError(f"{loaded.name} neither writes nor judges, so it cannot be served. Leave it out.")
            for kind in kinds:
                self._add(loaded.name, kind, loaded)
        if not models and has_extra():
            for info in self._bundled.values():
                if needs_extra(info.name):
                    self._add(info.name, "writer" if info.kind == "writer" else "judge", None)

    def _add(self, name: str, kind: ServedKind, loaded: Loaded | None) -> None:
        if any((served.name, served.kind) == (name, kind) for served in self.served):
            return
        summary = self._bundled[name].summary if name in self._bundled else ""
        concurrency = loaded.concurrency if loaded else None
        batcher = Batcher(self._queue, workers=concurrency or 1)
        is_prepared = loaded is not None and loaded.preset is None
        self.served.append(Served(name, kind, summary, self._options, batcher, self._steering, loaded, is_prepared))

    def first(self, kind: ServedKind) -> Served | None:
        return next((served for served in self.served if served.kind == kind), None)

    def find(self, kind: ServedKind, name: str | None) -> Served:
        """Without a name, the first of its kind."""
        candidates = [served for served in self.served if served.kind == kind]
        for served in candidates:
            if name in (None, served.name):
                return served
        for served in candidates:
            if ALIASES.get(name or "", name) == ALIASES.get(served.name, served.name):
                return served
        if not candidates:
            raise StoryEndError(f"this server has no {kind}. Start it with one among its --model.")
        names = ", ".join(served.name for served in candidates)
        raise StoryEndError(f"this server has no {kind} named {(name or '')[:60]}. Name one of: {names}.")

    def reviewer(self, name: str | None) -> Served:
        """Without a name, the best bundled judge if it is served, else the first judge."""
        if name is None and any((served.name, served.kind) == (BEST_JUDGE, "judge") for served in self.served):
            name = BEST_JUDGE
        return self.find("judge", name)

    def stop(self) -> None:
        """Refuses every request but those whose last stories are in progress."""
        for served in self.served:
            served.batcher.stop()

    def abort(self) -> None:
        """Refuses every request."""
        for served in self.served:
            served.batcher.abort()

    def close(self, seconds: float) -> bool:
        """Aborts, and tells whether every model's threads have ended within `seconds`."""
        self.abort()
        deadline = time.monotonic() + seconds
        ended = [served.batcher.close(deadline - time.monotonic()) for served in self.served]
        return all(ended)
