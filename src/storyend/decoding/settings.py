"""How endings are searched for."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from storyend import limits
from storyend.settings import Settings
from storyend.text.cleaning import clean
from storyend.text.stories import checked_text


class Decoding(Settings):
    n: int = Field(1, ge=1, le=limits.ENDINGS)
    decode: Literal["beam", "greedy", "sample", "consensus"] = "beam"
    beam: int = Field(5, ge=1, le=256)
    top_k: int = Field(40, ge=0)
    top_p: float = Field(0.9, gt=0, le=1)
    temperature: float = Field(0.7, gt=0)
    seed: int | None = None
    length_penalty: float = Field(1.0, ge=0, le=4)
    samples: int = Field(10, ge=2, le=256)
    candidates: int = Field(6, ge=1, le=limits.ENDINGS)
    writer_weight: float = Field(0.0, ge=0, le=1000)
    longest_copy: int | None = Field(None, ge=2)
    mood: Literal["happy", "sad"] | None = None
    start: str | None = None
    sentences: int = Field(1, ge=1, le=limits.ENDING_SENTENCES)
    avoid: tuple[str, ...] = Field((), max_length=limits.AVOIDED)

    @field_validator("start")
    @classmethod
    def _clean(cls, start: str | None) -> str | None:
        """A blank start is none."""
        return checked_text(start, "the start") if start and clean(start) else None

    @model_validator(mode="after")
    def _greedy_gives_one(self) -> Self:
        if self.decode == "greedy" and self.n > 1:
            raise ValueError("greedy decoding gives one ending. For more, pass --decode beam or sample.")
        return self
