"""The records that an explanation is made of. The renderers take these, and `Explanation` calls the renderers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from storyend.records import Finding


@dataclass(frozen=True, slots=True)
class Token:
    """A word in its sentence's dependency tree.

    `head` is the index of its head word, from 0; the root is its own head. `degree` is the number of its arcs, not
    counting punctuation. `clue` says whether it is in the clue chain. `pooled` is its share of the sentence's
    summary node.
    """

    text: str
    head: int
    relation: str
    degree: int
    clue: bool
    pooled: float | None = None


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence of the story, with its dependency tree."""

    text: str
    tokens: tuple[Token, ...]


@dataclass(frozen=True, slots=True)
class Attended:
    """A word of the story, with its attention weight. `sentence` and `token` are indexes, from 0."""

    text: str
    sentence: int
    token: int
    weight: float


@dataclass(frozen=True, slots=True)
class Word:
    """A word of an ending, and the story's words that the writer attends to most as it writes it."""

    text: str
    attends: tuple[Attended, ...]


@dataclass(frozen=True, slots=True)
class Logic:
    """The probabilities that a sentence entails an ending, is neutral to it, or contradicts it."""

    entail: float
    neutral: float
    contradict: float


@dataclass(frozen=True, slots=True)
class ExplainedEnding:
    """An ending, and what the writer and the judge make of it. A part that the models cannot give is empty.

    `written` says whether the writer wrote it. `logic` and `without` have one entry for each sentence of the story.
    `without` is the change in the score when that sentence is left out. `rank` counts from 1. `fit` and `findings` are
    those of `review`, but a fit that is not calibrated is left out. `verdict` says in plain words what they amount to.
    `error` says why the ending could not be reviewed.
    """

    text: str
    written: bool
    score: float | None = None
    probability: float | None = None
    attention: tuple[Word, ...] = ()
    logic: tuple[Logic, ...] = ()
    without: tuple[float, ...] = ()
    findings: tuple[Finding, ...] = ()
    rank: int | None = None
    fit: float | None = None
    verdict: str = ""
    error: str | None = None


class ExplanationParts(Protocol):
    """What the renderers read from an `Explanation`, which documents these fields."""

    @property
    def sentences(self) -> Sequence[Sentence]: ...

    @property
    def clue_chain(self) -> Sequence[Sequence[str]]: ...

    @property
    def endings(self) -> Sequence[ExplainedEnding]: ...

    @property
    def model(self) -> str | None: ...

    @property
    def judge(self) -> str | None: ...

    @property
    def warnings(self) -> Sequence[str]: ...

    @property
    def note(self) -> str: ...

    @property
    def verdict(self) -> str: ...

    @property
    def first_sentence(self) -> int: ...
