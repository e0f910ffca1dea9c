"""An explanation, and the formats in which it can be shown."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from typing import Any

from storyend.explanation_parts import Attended, ExplainedEnding, Logic, Sentence, Token, Word
from storyend.render.explanation_html import explanation_page, styled_fragment
from storyend.render.explanation_svg import explanation_svg
from storyend.render.explanation_text import explanation_lines

__all__ = ["Attended", "ExplainedEnding", "Explanation", "Logic", "Sentence", "Token", "Word"]

CAVEAT = "Attention is a clue to what a model used, but it is not proof."


@dataclass(frozen=True, slots=True)
class Explanation:
    """A story's dependency trees, and what a writer and a judge make of its endings.

    `clue_chain` has the best-connected words of each sentence. `model` and `judge` name the writer and the judge,
    and are `None` for one that was left out. `note` says how far attention can be trusted. `verdict` says in
    plain words which ending is best, or what to make of the only one. `first_sentence` is the number in the story of
    the first of `sentences`: a very long story's beginning is not shown.
    """

    sentences: tuple[Sentence, ...]
    clue_chain: tuple[tuple[str, ...], ...]
    endings: tuple[ExplainedEnding, ...]
    model: str | None
    judge: str | None
    warnings: tuple[str, ...] = ()
    note: str = CAVEAT
    verdict: str = ""
    first_sentence: int = 1

    def to_dict(self) -> dict[str, Any]:
        """The explanation as JSON data, with lists in place of tuples."""
        return {"verdict": self.verdict, **json.loads(json.dumps(asdict(self)))}

    def to_svg(self) -> str:
        """The explanation as one SVG picture."""
        return explanation_svg(self)

    def to_html(self) -> str:
        """The explanation as a complete HTML page, with no script."""
        return explanation_page(self)

    def __str__(self) -> str:
        return "\n".join(explanation_lines(self))

    def _repr_html_(self) -> str:
        return styled_fragment(self)
