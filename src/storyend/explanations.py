"""The plain data of an explanation."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from typing import Any

CAVEAT = "Attention is a clue to what a model used, and no proof."


@dataclass(frozen=True, slots=True)
class Token:
    """`head` counts from 0 in its sentence, and the root is its own head.

    `degree` is the word's arcs, those of punctuation apart. `pooled` is its share of the sentence's summary node.
    """

    text: str
    head: int
    relation: str
    degree: int
    clue: bool
    pooled: float | None = None


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    tokens: tuple[Token, ...]


@dataclass(frozen=True, slots=True)
class Attended:
    """A word of the story. `sentence` and `token` count from 0."""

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
    entail: float
    neutral: float
    contradict: float


@dataclass(frozen=True, slots=True)
class ExplainedEnding:
    """`logic` and `without` have a place for each sentence. `without` is how the score moves when it is left out.

    A part that the models cannot give is empty.
    """

    text: str
    written: bool
    score: float | None = None
    probability: float | None = None
    attention: tuple[Word, ...] = ()
    logic: tuple[Logic, ...] = ()
    without: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Explanation:
    sentences: tuple[Sentence, ...]
    clue_chain: tuple[tuple[str, ...], ...]
    endings: tuple[ExplainedEnding, ...]
    model: str | None
    judge: str | None
    warnings: tuple[str, ...] = ()
    note: str = CAVEAT

    def to_dict(self) -> dict[str, Any]:
        return dict(json.loads(json.dumps(asdict(self))))

    def to_svg(self) -> str:
        from storyend.render.explanation_svg import explanation_svg

        return explanation_svg(self)

    def to_html(self) -> str:
        from storyend.render.explanation_html import explanation_page

        return explanation_page(self)

    def __str__(self) -> str:
        from storyend.render.explanation_text import explanation_lines

        return "\n".join(explanation_lines(self))

    def _repr_html_(self) -> str:
        from storyend.render.explanation_html import styled_fragment

        return styled_fragment(self)
