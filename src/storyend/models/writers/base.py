"""The bases of the models that write."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from random import Random
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import pad

from storyend.decoding.beam import beam_search
from storyend.decoding.consensus import consensus
from storyend.decoding.sampling import greedy, sample
from storyend.decoding.settings import Decoding
from storyend.decoding.space import Hypothesis, Space, Tokens
from storyend.models.base import Data, Model
from storyend.protocols import Insight as Insight  # users' writers import it from here
from storyend.records import Ending, Story
from storyend.text.sentiment import SIGNS, valence

_STRONG = 1.5  # a word's valence, of at most 4
_MOOD_PUSH = 4.0  # taken from the log-probability of a word of the other mood


class WriterModel(Model):
    learns_from: ClassVar[Data] = "stories"
    max_sentences: ClassVar[int] = 64
    writes_sentences: ClassVar[bool] = False  # whether it heeds `settings.sentences`

    @abstractmethod
    def propose(self, stories: Sequence[Story], settings: Decoding) -> list[list[Ending]]:
        """Candidates for each story: what the search finishes, or `settings.n` samples, or a `consensus` of both.

        A story's candidates depend on that story and the seed alone.
        """

    def explain(self, story: Story, endings: Sequence[str]) -> Insight | None:
        """What the model looks at, where it can show that."""
        return None

    def unknown_share(self, story: Story) -> float:
        """How much of the story is outside the model's vocabulary."""
        return 0.0

    def words_read(self, story: Story) -> int | None:
        """About how many of its last words the model reads, where that is not all."""
        return None


class StepWriter(WriterModel):
    """A writer that gives its tokens one at a time, and leaves the search to storyend."""

    longest: ClassVar[int] = 30
    mood_pull: ClassVar[float] = 1.5  # added to the log-probability of a word of the wanted mood

    @abstractmethod
    def start(self, stories: Sequence[Story]) -> Any:
        """A `State` with one row for each story. A step must leave it as it is: a consensus starts from it twice."""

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

    def opening(self, start: Any, story: int, text: str) -> Tokens:
        """The tokens of an ending's first words."""
        return tuple(token for token in self.to_tokens(start, story, text) if token not in self.stops())

    def spellings(self) -> Sequence[str]:
        """Each token as text, by which a mood steers the search. Without them, it only picks among the endings."""
        return ()

    def longest_for(self, settings: Decoding, openings: Sequence[Tokens]) -> int:
        return self.longest + max(map(len, openings))

    def propose(self, stories: Sequence[Story], settings: Decoding) -> list[list[Ending]]:
        return self.search(self.start(stories), stories, settings)

    def search(self, start: Any, stories: Sequence[Story], settings: Decoding) -> list[list[Ending]]:
        openings = [self.opening(start, k, settings.start) if settings.start else () for k in range(len(stories))]
        banned = self.banned(start)
        space = Space(
            start,
            self.step,
            banned,
            self.stops(),
            self.longest_for(settings, openings),
            lambda story, prefix: self.banned_after(start, story, prefix),
            openings,
            self._mood_bias(settings.mood, banned) if settings.mood else None,
        )

        def endings(found: list[list[Hypothesis]]) -> list[list[Ending]]:
            return [[Ending(text(story, tokens), score) for tokens, score in ends] for story, ends in enumerate(found)]

        def text(story: int, tokens: Tokens) -> str:
            whole = self.to_text(start, story, tokens)
            if not settings.start:
                return whole
            own = self.to_text(start, story, openings[story]) if openings[story] else ""
            return _respelt(whole, own, settings.start)

        def searched() -> list[list[Ending]]:
            return endings(beam_search(space, width=settings.beam, length_penalty=settings.length_penalty))

        def sampled() -> list[list[Ending]]:
            rngs = [Random(None if settings.seed is None else f"{settings.seed} {story}") for story in stories]
            return endings(sample(space, settings, rngs, count=settings.n))

        if settings.decode == "consensus":
            return list(map(consensus, searched(), sampled()))
        if settings.decode == "greedy":
            return endings(greedy(space, settings))
        return searched() if settings.decode == "beam" else sampled()

    @cached_property
    def _valences(self) -> Tensor:
        return torch.tensor([valence(word) for word in self.spellings()])

    def _mood_bias(self, mood: str, banned: Tensor) -> Tensor:
        leaning = pad(SIGNS[mood] * self._valences, (0, banned.shape[1] - len(self._valences))).to(banned.device)
        return self.mood_pull * (leaning >= _STRONG) - _MOOD_PUSH * (leaning <= -_STRONG)


def _respelt(whole: str, own: str, typed: str) -> str:
    """`whole` begins with the model's `own` spelling of what the user `typed`, which may lack a word."""
    if own and whole.startswith(own):
        return typed + whole[len(own) :]
    return " ".join([typed, *whole.split()[len(own.split()) :]])
