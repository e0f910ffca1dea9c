"""The base classes of the models that write endings."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from random import Random
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import pad

from storyend.decoding.beam import beam_search
from storyend.decoding.consensus import consensus
from storyend.decoding.sampling import greedy, sample
from storyend.decoding.space import Hypothesis, Space, Tokens
from storyend.models.base import Data, Model
from storyend.options import Request
from storyend.protocols import Insight as Insight  # users' writers import it from here
from storyend.records import Ending, Story
from storyend.text.sentiment import SIGNS, valence

_STRONG_VALENCE = 1.5  # on a scale from -4 to 4
_MOOD_PENALTY = 4.0  # subtracted from the log-probability of a word of the opposite mood


class WriterModel(Model):
    """A model that writes endings.

    Attributes:
        max_sentences: the model reads at most this many of a story's last sentences.
        writes_sentences: whether it supports `settings.sentences`, the length of an ending in sentences.
    """

    learns_from: ClassVar[Data] = "stories"
    max_sentences: ClassVar[int] = 64
    writes_sentences: ClassVar[bool] = False

    @abstractmethod
    def propose(self, stories: Sequence[Story], settings: Request) -> list[list[Ending]]:
        """Scored candidate endings for each of `stories`.

        Depending on `settings.decode`, they are all that the search finishes, or `settings.n` samples, or both
        rescored by `consensus`. A story's candidates must depend only on that story and the settings.
        """

    def explain(self, story: Story, endings: Sequence[str]) -> Insight | None:
        """What the model attends to in `story` when it writes each of `endings`, or `None` if it cannot show that."""
        return None


class StepWriter(WriterModel):
    """A writer that predicts one token at a time, and leaves the search to storyend.

    In the methods below, `start` is the state that the method `start` returned for a batch of stories, and an
    integer `story` is an index into that batch. A row is one beam or sample of a story.

    Attributes:
        longest: the maximum number of tokens in an ending, not counting a start that the user gives.
        mood_pull: added to the log-probability of each word of the requested mood.
    """

    longest: ClassVar[int] = 30
    mood_pull: ClassVar[float] = 1.5

    @abstractmethod
    def start(self, stories: Sequence[Story]) -> Any:
        """Encodes `stories` as a `decoding.space.State` with one row for each story.

        `step` must not modify it, because consensus decoding starts from it twice.
        """

    @abstractmethod
    def step(self, state: Any, tokens: Tensor | None) -> tuple[Tensor, Any]:
        """Advances `state` by each row's last token: `tokens` is (story, row), or `None` at the first step.

        Returns the next token's log-probabilities (story, row, token), and the new state.
        """

    def search_step(self, state: Any, tokens: Tensor | None) -> tuple[Tensor, Any]:
        """`step`, with the scores that the search ranks tokens by. By default, they are the log-probabilities."""
        return self.step(state, tokens)

    @abstractmethod
    def stops(self) -> Sequence[int]:
        """The tokens that end an ending."""

    @abstractmethod
    def banned(self, start: Any) -> Tensor:
        """(story, token): true where that story's endings may not contain the token."""

    def banned_after(self, start: Any, story: int, prefix: Tokens) -> Iterable[int]:
        """The tokens that may not follow `prefix`, the tokens of an ending so far."""
        return ()

    @abstractmethod
    def to_text(self, start: Any, story: int, tokens: Tokens) -> str:
        """Detokenises `tokens`: an ending with its stop, or an opening without one."""

    @abstractmethod
    def to_tokens(self, start: Any, story: int, ending: str) -> Tokens:
        """Tokenises `ending` as in training, including its stop."""

    def opening(self, start: Any, story: int, text: str) -> Tokens:
        """Tokenises `text` as the first words of an ending, without a stop."""
        return tuple(token for token in self.to_tokens(start, story, text) if token not in self.stops())

    def spellings(self) -> Sequence[str]:
        """Each token's text, used to steer the search towards a mood. If empty, a mood only reranks the endings."""
        return ()

    def longest_for(self, settings: Request, openings: Sequence[Tokens]) -> int:
        """The maximum length of an ending in tokens, given `settings` and each story's opening."""
        return self.longest + max(map(len, openings))

    def propose(self, stories: Sequence[Story], settings: Request) -> list[list[Ending]]:
        return self.search(self.start(stories), stories, settings)

    def search(self, start: Any, stories: Sequence[Story], settings: Request) -> list[list[Ending]]:
        """Does the work of `propose`, given the initial state `start` of `stories`."""
        openings: list[Tokens] = [()] * len(stories)
        if settings.start:
            openings = [self.opening(start, story, settings.start) for story in range(len(stories))]
        banned = self.banned(start)
        space = Space(
            state=start,
            step=self.search_step,
            banned=banned,
            stops=self.stops(),
            longest=self.longest_for(settings, openings),
            banned_after=self._with_user_bans(start, len(stories), settings.ban),
            openings=openings,
            bias=self._mood_bias(settings.mood, banned) if settings.mood else None,
        )

        def text_of(story: int, tokens: Tokens) -> str:
            text = self.to_text(start, story, tokens)
            if not settings.start:
                return text
            decoded_opening = self.to_text(start, story, openings[story]) if openings[story] else ""
            return _restore_opening(text, decoded_opening, settings.start)

        def to_endings(hypotheses: list[list[Hypothesis]]) -> list[list[Ending]]:
            endings = []
            for story, story_hypotheses in enumerate(hypotheses):
                endings.append([Ending(text_of(story, tokens), score) for tokens, score in story_hypotheses])
            return endings

        def searched() -> list[list[Ending]]:
            return to_endings(beam_search(space, width=settings.beam, length_penalty=settings.length_penalty))

        def sampled() -> list[list[Ending]]:
            rngs = [_story_rng(story, settings.seed) for story in stories]
            return to_endings(sample(space, settings, rngs, count=settings.n))

        if settings.decode == "consensus":
            return list(map(consensus, searched(), sampled()))
        if settings.decode == "greedy":
            return to_endings(greedy(space, settings))
        if settings.decode == "beam":
            return searched()
        return sampled()

    def _with_user_bans(
        self, start: Any, stories: int, phrases: Sequence[str]
    ) -> Callable[[int, Tokens], Iterable[int]]:
        """`banned_after`, and the last token of each phrase that the prefix has begun.

        This steers the search, so that it does not come back empty. The endings' text is checked afterwards.
        """
        if not phrases:
            return partial(self.banned_after, start)
        spellings = {spell(phrase) for phrase in phrases for spell in (str, str.lower, str.capitalize, str.title)}
        sequences = [{self.opening(start, story, text) for text in spellings} - {()} for story in range(stories)]

        def banned_after(story: int, prefix: Tokens) -> list[int]:
            tokens = list(self.banned_after(start, story, prefix))
            for *head, last in sequences[story]:
                if not head or list(prefix[-len(head) :]) == head:
                    tokens.append(last)
            return tokens

        return banned_after

    @cached_property
    def _valences(self) -> Tensor:
        return torch.tensor([valence(word) for word in self.spellings()])

    def _mood_bias(self, mood: str, banned: Tensor) -> Tensor:
        """(token,): a bonus for words that strongly have the mood, and a penalty for those of the opposite one."""
        unspelt_tokens = banned.shape[1] - len(self._valences)
        towards_mood = pad(SIGNS[mood] * self._valences, (0, unspelt_tokens)).to(banned.device)
        bonus = self.mood_pull * (towards_mood >= _STRONG_VALENCE)
        penalty = _MOOD_PENALTY * (towards_mood <= -_STRONG_VALENCE)
        return bonus - penalty


def _story_rng(story: Story, seed: int | None) -> Random:
    """Seeded by the story's text too, so that its samples do not depend on its place in a batch."""
    if seed is None:
        return Random()
    return Random(f"{seed} {story}")


def _restore_opening(text: str, decoded: str, typed: str) -> str:
    """Replaces the start of `text`, the opening as the model `decoded` it, with what the user `typed`.

    They differ when the model's vocabulary lacks one of the user's words.
    """
    if decoded and text.startswith(decoded):
        return typed + text[len(decoded) :]
    later_words = text.split()[len(decoded.split()) :]
    return " ".join([typed, *later_words])
