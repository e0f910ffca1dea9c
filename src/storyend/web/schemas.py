"""What the routes take and give. An unknown key is refused."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from storyend import limits

_EXAMPLE = "Mara baked bread for the fair. She forgot to set the timer."
StoryText = Annotated[str | list[str], Field(description="A text, or its sentences.", examples=[_EXAMPLE])]
Endings = Annotated[list[str], Field(min_length=1, max_length=limits.ENDINGS, examples=[["It burnt.", "She won."]])]
Name = Annotated[str | None, Field(description="One of GET /api/models.")]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class WriteOptions(Request):
    model: Name = None
    judge: Name = None
    n: int | None = Field(None, ge=1, le=limits.ENDINGS)
    decode: Literal["beam", "greedy", "sample", "consensus"] | None = None
    beam: int | None = Field(None, ge=1, le=256)
    top_k: int | None = Field(None, ge=0)
    top_p: float | None = Field(None, gt=0, le=1)
    temperature: float | None = Field(None, gt=0)
    seed: int | None = None
    length_penalty: float | None = Field(None, ge=0, le=4)
    samples: int | None = Field(None, ge=2, le=256)
    candidates: int | None = Field(None, ge=1, le=limits.ENDINGS)
    writer_weight: float | None = Field(None, ge=0, le=1000)
    longest_copy: int | None = Field(None, ge=2)
    mood: Literal["happy", "sad"] | None = None
    start: str | None = None
    sentences: int | None = Field(None, ge=1, le=limits.ENDING_SENTENCES)
    avoid: list[str] | None = Field(None, max_length=limits.AVOIDED, description="Endings that are not wanted again.")

    def options(self) -> dict[str, Any]:
        return self.model_dump(include=set(WriteOptions.model_fields) - {"model", "judge"}, exclude_none=True)


class Write(WriteOptions):
    story: StoryText


class WriteBatch(WriteOptions):
    stories: list[StoryText] = Field(min_length=1, max_length=limits.BATCH_STORIES)


class Item(Request):
    story: StoryText
    endings: Endings


class Choose(Item):
    model: Name = None


class ChooseBatch(Request):
    items: list[Item] = Field(min_length=1, max_length=limits.BATCH_STORIES)
    model: Name = None


class Explain(Request):
    story: StoryText
    endings: list[str] | None = Field(None, max_length=limits.ENDINGS, description="Default: the writer's own.")
    model: Name = None
    judge: Name = None
    format: Literal["json", "svg", "html"] = "json"


class Upload(BaseModel):
    """In the query, since the body is the file."""

    model_config = ConfigDict(extra="forbid")
    name: str = Field(max_length=255, description="The file's name.", examples=["stories.csv"])
    model: Name = None
    mood: Literal["happy", "sad"] | None = None
    n: int = Field(1, ge=1, le=limits.ENDINGS)
    story_column: str | None = None
    sheet: str | None = None
    layout: Literal["lines", "paragraphs", "single"] | None = None


@dataclass
class Problem:
    detail: str


@dataclass
class ScoredEnding:
    text: str
    score: float


@dataclass
class WeighedEnding(ScoredEnding):
    probability: float | None


@dataclass
class Written:
    id: str
    story: list[str]
    endings: list[ScoredEnding]
    model: str
    judge: str | None
    warnings: list[str]


@dataclass
class Choice:
    """`choice` counts from 1. A probability is relative to the other endings, and is no grade."""

    id: str
    story: list[str]
    endings: list[WeighedEnding]
    choice: int
    tie: bool
    model: str
    warnings: list[str]


@dataclass
class WrittenBatch:
    results: list[Written]


@dataclass
class ChoiceBatch:
    results: list[Choice]


@dataclass
class ServedModel:
    """One that is not `loaded` loads at its first request, and may then download its base model."""

    name: str
    kind: Literal["writer", "judge"]
    summary: str
    loaded: bool


@dataclass
class Models:
    """The first of each kind is the default."""

    models: list[ServedModel]


@dataclass
class Progress:
    id: str
    name: str
    state: Literal["waiting", "running", "done", "failed"]
    done: int
    total: int | None
    warnings: list[str]
    error: str | None
