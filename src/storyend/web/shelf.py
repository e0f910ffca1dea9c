"""The models that a server was started with. A request names one of these, and never a path."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from storyend.api.common import DEFAULT_JUDGE, DEFAULT_WRITER, loaded
from storyend.api.models import list_models
from storyend.errors import StoryEndError
from storyend.inference.judge import Judge
from storyend.inference.loading import needs_extra
from storyend.inference.writer import Writer
from storyend.models.judges.base import JudgeModel
from storyend.models.writers.base import WriterModel
from storyend.pretrained.hub import has_extra
from storyend.storage.opening import FileName
from storyend.web.batching import Batcher


@dataclass
class Served:
    name: str
    kind: str
    summary: str
    shelf: Shelf
    batcher: Batcher
    model: Any = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def get(self) -> Any:
        """The `Writer` or `Judge`, which is loaded once."""
        with self._lock:
            if self.model is None:
                found = self.shelf.load(self.name)
                self.model = Writer(found, self.shelf.plugins) if self.kind == "writer" else Judge(found)
            return self.model


class Shelf:
    def __init__(
        self, models: Sequence[FileName], *, queue: int, device: str | None, precision: str, plugins: Sequence[str]
    ) -> None:
        """Without `models`, the bundled ones. Of those, one that may need a download loads at its first request."""
        self.device, self.precision, self.plugins = device, precision, plugins
        bundled = {own.name: own for own in list_models() if own.megabytes is not None}
        self.served: list[Served] = []
        for name in dict.fromkeys([os.fspath(own) for own in models] or (DEFAULT_WRITER, DEFAULT_JUDGE)):
            model = self.load(name).model
            kinds = [kind for kind, base in (("writer", WriterModel), ("judge", JudgeModel)) if isinstance(model, base)]
            if not kinds:
                raise StoryEndError(f"{name} neither writes nor judges, so it cannot be served. Leave it out.")
            for kind in kinds:
                self.served.append(Served(name, kind, getattr(bundled.get(name), "summary", ""), self, Batcher(queue)))
                self.served[-1].get()
        if not models and has_extra():
            late = (own for own in bundled.values() if needs_extra(own.name))
            self.served += [Served(own.name, own.kind, own.summary, self, Batcher(queue)) for own in late]

    def load(self, name: str) -> Any:
        return loaded(name, self.device, self.precision, self.plugins)

    def first(self, kind: str) -> Served | None:
        return next((own for own in self.served if own.kind == kind), None)

    def find(self, kind: str, name: str | None) -> Served:
        known = [own for own in self.served if own.kind == kind]
        for own in known:
            if name in (None, own.name):
                return own
        if not known:
            raise StoryEndError(f"this server has no {kind}. Start it with one among its --model.")
        names = ", ".join(own.name for own in known)
        raise StoryEndError(f"this server has no {kind} named {(name or '')[:60]}. Name one of: {names}.")

    def close(self, seconds: float) -> bool:
        return all([own.batcher.close(seconds) for own in self.served])  # noqa: C419
