"""A quiz, and its parts."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, Literal

EndingKind = Literal["right", "contradiction", "wrong-person", "opposite", "off-topic"]
AUTHOR = "author"
RULES = "rules"


@dataclass(frozen=True, slots=True)
class QuizEnding:
    """`source` is who wrote it: `author` for the right ending, else a model's name or `rules`."""

    text: str
    kind: EndingKind
    source: str


@dataclass(frozen=True, slots=True)
class QuizItem:
    """A story's sentences without its ending, and the endings to pick from."""

    id: str
    story: tuple[str, ...]
    endings: tuple[QuizEnding, ...]
    warnings: tuple[str, ...] = ()

    @property
    def label(self) -> int:
        """The right ending's number, from 1."""
        return [ending.kind for ending in self.endings].index("right") + 1

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "story": list(self.story),
            "endings": [asdict(ending) for ending in self.endings],
            "label": self.label,
            "warnings": list(self.warnings),
        }


@dataclass(frozen=True, slots=True)
class SkippedStory:
    """A story for which no sound item could be made."""

    id: str
    reason: str


@dataclass(frozen=True, slots=True)
class Quiz:
    """Every story is among the `items` or the `skipped`. `model` wrote the wrong endings, and `judge` checked them."""

    title: str
    items: tuple[QuizItem, ...]
    skipped: tuple[SkippedStory, ...]
    model: str
    judge: str
    warnings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "items": [item.to_dict() for item in self.items],
            "skipped": [asdict(story) for story in self.skipped],
            "model": self.model,
            "judge": self.judge,
            "warnings": list(self.warnings),
        }
