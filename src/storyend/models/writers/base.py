"""The bases of the models that write."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from random import Random
from typing import Any, ClassVar

from torch import Tensor

from storyend.decoding.beam import beam_search
from storyend.decoding.sampling import greedy, sample
from storyend.decoding.settings import Decoding
from storyend.decoding.space import Space, Tokens
from storyend.models.base import Data, Model
from storyend.records import Ending, Story


class WriterModel(Model):
    learns_from: ClassVar[Data] = "stories"
    max_sentences: ClassVar[int] = 64

    @abstractmethod
    def propose(self, stories: Sequence[Story], settings: Decoding) -> list[list[Ending]]:
        """Candidates for each story: what the search finishes, or `settings.n` samples.

        A story's candidates depend on that story and the seed alone.
        """

    def unknown_share(self, story: Story) -> float:
        """How much of the story is outside the model's vocabulary."""
        return 0.0


class StepWriter(WriterModel):
    """A writer that gives its tokens one at a time, and leaves the search to storyend."""

    longest: ClassVar[int] = 30

    @abstractmethod
    def start(self, stories: Sequence[Story]) -> Any:
        """A `State` with one row for each story."""

    @abstractmethod
    def step(self, state: Any, tokens: Tensor | None) -> tuple[Tensor, Any]:
        """Takes (story, row) tokens, or `None` at first. Gives (story, row, token) log-probabilities."""

    @abstractmethod
    def stops(self) -> Sequence[int]:
        """The tokens that end an ending."""

    @abstractmethod
    def banned(self, start: Any) -> Tensor:
        """(story, token): what each story's ending may not hold. `start` is the first state."""

    def banned_after(self, start: Any, story: int, prefix: Tokens) -> Iterable[int]:
        return ()

    @abstractmethod
    def to_text(self, start: Any, story: int, tokens: Tokens) -> str: ...

    @abstractmethod
    def to_tokens(self, start: Any, story: int, ending: str) -> Tokens:
        """An ending as the model learns it, with its stop."""

    def propose(self, stories: Sequence[Story], settings: Decoding) -> list[list[Ending]]:
        start = self.start(stories)
        space = Space(
            start,
            self.step,
            self.banned(start),
            self.stops(),
            self.longest,
            lambda story, prefix: self.banned_after(start, story, prefix),
        )
        if settings.decode == "beam":
            found = beam_search(space, width=settings.beam, length_penalty=settings.length_penalty)
        elif settings.decode == "greedy":
            found = greedy(space, settings)
        else:
            chances = [Random(None if settings.seed is None else f"{settings.seed} {story}") for story in stories]
            found = sample(space, settings, chances, count=settings.n)
        return [
            [Ending(self.to_text(start, story, tokens), score) for tokens, score in ends]
            for story, ends in enumerate(found)
        ]
