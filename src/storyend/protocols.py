"""All that writing and choosing need from a model. Nothing here imports torch."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from storyend.options import Request
from storyend.records import Ending, Story


class Proposer(Protocol):
    """Writes endings."""

    # The options that it heeds. Any other is refused by name, or warned of where it was once accepted.
    supports: frozenset[str]

    def propose(self, stories: Sequence[Story], request: Request) -> list[list[Ending]]:
        """Different endings for each story, best first: `request.n` if it can, and `request.candidates` at most."""


@runtime_checkable
class Streamer(Protocol):
    """A proposer that can show one ending as it writes it."""

    def stream(self, story: Story, request: Request) -> Generator[str, None, Ending]:
        """Yields ever longer beginnings of the ending, and returns the ending."""


@runtime_checkable
class Selective(Protocol):
    """A proposer that heeds some of its options only in some requests, as a temperature only when it samples."""

    def unused_options(self, request: Request) -> dict[str, str]:
        """For each option that `request` leaves unused, the words that follow "has no effect": why, and a remedy."""


class Scorer(Protocol):
    """Judges endings."""

    def score(self, stories: Sequence[Story]) -> list[list[float]]:
        """A score for each of each story's `candidates`. A softmax over a story's scores gives its probabilities."""


class Diagnosis(NamedTuple):
    """What a judge makes of one ending by itself.

    `fit`: the calibrated chance that a reader would accept it.
    `faults`: the chance of each kind of finding. They exclude each other, and the rest is the chance of no finding.
    `sentence`: the story's sentence, from 1, that is likeliest to show a contradiction or to be repeated.
    """

    fit: float
    faults: dict[str, float]
    sentence: int


@runtime_checkable
class Diagnoser(Protocol):
    """A scorer that may also say what is wrong with an ending."""

    def diagnose(self, stories: Sequence[Story]) -> list[list[Diagnosis]] | None:
        """One for each of each story's `candidates`, or `None` if it was not trained to. `fit` rises with the score."""


class Message(NamedTuple):
    """A turn of a chat."""

    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Sampling:
    """How an engine picks tokens. A temperature of 0 is greedy, and a `top_k` of 0 is no limit.

    A local engine never picks the tokens of the words that are `ruled_out`. With `without_adapter`, an engine that has
    an adapter runs its base model alone.
    """

    max_tokens: int
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    seed: int | None = None
    ruled_out: tuple[str, ...] = ()
    without_adapter: bool = False


class Engine(Protocol):
    """Runs a chat model. It is all that a prompted writer, judge or grader needs."""

    def generate(self, messages: Sequence[Message], sampling: Sampling) -> Generator[str, None, None]:
        """The reply, piece by piece. Closing the generator stops the work.

        Raises `ReplyCutOff` after a reply that reached `max_tokens`, and `DroppedReply` if one breaks off.
        """


@runtime_checkable
class BatchEngine(Protocol):
    """An engine that samples several replies to one prompt for little more than the cost of one."""

    most_replies: int

    def generate_many(
        self, messages: Sequence[Message], sampling: Sampling, count: int
    ) -> Generator[tuple[int, str | None], None, None]:
        """Each piece with its reply's index. `None` follows the last piece of a reply that was not cut off."""


class Insight(NamedTuple):
    """What a writer attends to.

    `pooled`: for each sentence that has a summary node, its words' shares of that node.
    `attention`: for each ending, each of its words with a weight for every word of the story.
    """

    pooled: list[list[float]]
    attention: list[list[tuple[str, list[float]]]]
