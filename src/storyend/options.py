"""The options of writing and of engines, with their defaults and limits. `storyend.keywords` explains them."""

from __future__ import annotations

from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from storyend import limits
from storyend.keywords import Decode, Mood
from storyend.records import Story
from storyend.settings import Settings
from storyend.text.bans import Bans, bans_for
from storyend.text.cleaning import clean
from storyend.text.stories import checked_text, ending_texts


class Steering(Settings):
    """What is asked for."""

    n: int = Field(1, ge=1, le=limits.ENDINGS)
    instruction: str | None = Field(None, max_length=limits.INSTRUCTION_CHARACTERS)
    ban: tuple[str, ...] = Field((), max_length=limits.BANS)
    for_children: bool = False
    mood: Mood | None = None
    start: str | None = None
    sentences: int = Field(1, ge=1, le=limits.ENDING_SENTENCES)
    longest_copy: int | None = Field(None, ge=2)
    avoid: tuple[str, ...] = Field((), max_length=limits.AVOIDED)
    prompt: Path | None = None
    examples: Path | None = None
    shots: int | None = Field(None, ge=0, le=64)

    @field_validator("instruction")
    @classmethod
    def _clean_instruction(cls, instruction: str | None) -> str | None:
        return clean(instruction or "") or None

    @field_validator("ban", mode="before")
    @classmethod
    def _one_ban_or_several(cls, ban: object) -> object:
        return [ban] if isinstance(ban, str) else ban

    @field_validator("ban")
    @classmethod
    def _clean_bans(cls, ban: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(checked_text(phrase, "a banned phrase") for phrase in ban)

    @field_validator("avoid", mode="before")
    @classmethod
    def _texts_to_avoid(cls, avoid: object) -> object:
        return avoid if isinstance(avoid, str) else ending_texts(avoid)

    @field_validator("start")
    @classmethod
    def _clean_start(cls, start: str | None) -> str | None:
        """A blank start counts as no start."""
        if start is None or not clean(start):
            return None
        return checked_text(start, "the start")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.shots and self.examples is None:
            raise ValueError("--shots counts the stories of --examples. Pass --examples FILE too.")
        if self.start and self.ban and not Bans(self.ban).allow(self.start):
            raise ValueError("the start holds a banned phrase. Change --start or --ban.")
        return self

    def files(self) -> list[Path]:
        """The files that are read, which an output must not replace."""
        return [file for file in (self.prompt, self.examples) if file is not None]

    def bans(self, story: Story) -> Bans:
        """What this story's endings may not hold. The start is the user's own text, as the story is."""
        return bans_for(f"{story} {self.start or ''}", self.ban, for_children=self.for_children)

    def allows(self, story: Story, ending: str) -> bool:
        if not (self.ban or self.for_children):
            return True
        return self.bans(story).allow(ending)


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


class EngineOptions(Settings):
    """How to reach a server, and the size of a chat model's context."""

    base_url: str | None = Field(None, repr=False)  # it may hold a password
    concurrency: int = Field(4, ge=1, le=256)
    timeout: float = Field(300.0, gt=0)
    context: int | None = Field(None, ge=256)
