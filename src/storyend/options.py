"""The options of writing, with their defaults and limits. `storyend.keywords` says what each one means."""

from __future__ import annotations

from typing import Self

from pydantic import Field, field_validator, model_validator

from storyend import limits
from storyend.keywords import Decode, Mood
from storyend.settings import Settings
from storyend.text.cleaning import clean
from storyend.text.stories import checked_text


class Steering(Settings):
    """What is asked for."""

    n: int = Field(1, ge=1, le=limits.ENDINGS)
    mood: Mood | None = None
    start: str | None = None
    sentences: int = Field(1, ge=1, le=limits.ENDING_SENTENCES)
    longest_copy: int | None = Field(None, ge=2)
    avoid: tuple[str, ...] = Field((), max_length=limits.AVOIDED)

    @field_validator("start")
    @classmethod
    def _clean_start(cls, start: str | None) -> str | None:
        """A blank start counts as no start."""
        if start is None or not clean(start):
            return None
        return checked_text(start, "the start")


class Search(Settings):
    """How to search."""

    decode: Decode = "beam"
    beam: int = Field(5, ge=1, le=256)
    length_penalty: float = Field(1.0, ge=0, le=4)
    top_k: int = Field(40, ge=0)
    top_p: float = Field(0.9, gt=0, le=1)
    temperature: float = Field(0.7, gt=0)
    samples: int = Field(10, ge=2, le=256)
    seed: int | None = None


class Reranking(Settings):
    """How a judge picks among the writer's candidates."""

    candidates: int = Field(6, ge=1, le=limits.ENDINGS)
    writer_weight: float = Field(0.0, ge=0, le=1000)


class Request(Steering, Search, Reranking):
    """All three, flat, as callers give them and as writers read them."""

    @model_validator(mode="after")
    def _greedy_gives_one(self) -> Self:
        if self.decode == "greedy" and self.n > 1:
            raise ValueError("greedy decoding gives one ending. For more, pass --decode beam or sample.")
        return self

    def changed(self) -> list[str]:
        """The names of the options that are not at their defaults."""
        return list(self.model_dump(exclude_defaults=True))
