"""A chat model on any engine, as a writer and a judge."""

from __future__ import annotations

from collections.abc import Hashable

from storyend.chat.judge import ChatJudge
from storyend.chat.writer import ChatWriter
from storyend.protocols import Engine
from storyend.sources.base import Loaded


class ChatModel(Loaded):
    defers_to_checks = True

    def __init__(
        self,
        name: str,
        engine: Engine,
        *,
        identity: Hashable,
        local: bool,
        concurrency: int = 1,
        template: str | None = None,
    ) -> None:
        """A `local` engine continues a reply that is begun for it. `template` is the prompt for writing."""
        writer = ChatWriter(name, engine, local=local, template=template)
        judge = ChatJudge(name, engine, local=local, concurrency=concurrency)
        super().__init__(name, proposer=writer, scorer=judge, concurrency=concurrency)
        self.engine = engine
        self._identity = identity

    def rough_fit(self, score: float) -> float:
        """The model's rating, as a share of the highest."""
        return score / 10

    def identity(self) -> Hashable:
        return self._identity
