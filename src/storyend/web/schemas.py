"""What the routes take and give. An unknown key is refused."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar, get_origin

from pydantic import BaseModel, ConfigDict, Field, create_model

from storyend import limits
from storyend.errors import StoryEndError
from storyend.keywords import Mood, RequestKeywords, described_keywords
from storyend.options import Request
from storyend.records import Finding

_EXAMPLE = "Mara baked bread for the fair. She forgot to set the timer."
StoryText = Annotated[str | list[str], Field(description="A text, or its sentences.", examples=[_EXAMPLE])]
Endings = Annotated[list[str], Field(min_length=1, max_length=limits.ENDINGS, examples=[["It burnt.", "She won."]])]
Name = Annotated[str | None, Field(description="One of GET /api/models.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class WritingBody(Body):
    model: Name = None
    judge: Name = None

    def options(self) -> dict[str, Any]:
        """The options of writing that the request gives."""
        return self.model_dump(include=set(Request.names()), exclude_none=True)


Writing = TypeVar("Writing", bound=WritingBody)


def with_options(body: type[Writing]) -> type[Writing]:
    """Adds each option of writing as an optional key, with the same type and limits as in Python."""
    fields: dict[str, Any] = {}
    for name, (_, help) in described_keywords(RequestKeywords).items():
        if not help.in_http:
            continue
        option = Request.model_fields[name]
        kind: Any = list[str] if get_origin(option.annotation) is tuple else option.annotation  # JSON has no tuples
        annotation = Annotated[(kind | None, *option.metadata, Field(description=help.text))]
        fields[name] = (annotation, None)
    return create_model(body.__name__, __base__=body, __module__=__name__, **fields)


@with_options
class Write(WritingBody):
    story: StoryText


@with_options
class WriteBatch(WritingBody):
    stories: list[StoryText] = Field(min_length=1, max_length=limits.BATCH_STORIES)


class Item(Body):
    story: StoryText
    endings: Endings


class Choose(Item):
    model: Name = None


class ChooseBatch(Body):
    items: list[Item] = Field(min_length=1, max_length=limits.BATCH_STORIES)
    model: Name = None


Reviewer = Annotated[str | None, Field(description="A judge. Default: cross-encoder if it is served, else the first.")]


class Review(Item):
    model: Reviewer = None


class ReviewBatch(Body):
    items: list[Item] = Field(min_length=1, max_length=limits.BATCH_STORIES)
    model: Reviewer = None


class Explain(Body):
    story: StoryText
    endings: list[str] | None = Field(None, max_length=limits.ENDINGS, description="Default: the writer's own.")
    model: Name = None
    judge: Name = None
    format: Literal["json", "svg", "html"] = "json"


class Load(Body):
    kind: Literal["writer", "judge"]
    model: Name = None


class FileQuery(BaseModel):
    """In the query, since the body is the file."""

    model_config = ConfigDict(extra="forbid")
    name: str = Field(max_length=255, description="The file's name.", examples=["stories.csv"])
    story_column: str | None = None
    sheet: str | None = None
    layout: Literal["lines", "paragraphs", "sections", "single"] | None = None


class Upload(FileQuery):
    task: Literal["write", "review"] = Field("write", description="Write endings, or review the file's own.")
    model: Name = None
    mood: Mood | None = Field(None, description="For write.")
    instruction: str | None = Field(None, max_length=limits.INSTRUCTION_CHARACTERS, description="For write.")
    n: int = Field(1, ge=1, le=limits.ENDINGS, description="For write.")
    story: str | None = Field(None, description="For review: the one story, if the file has only its endings.")
    ending_column: str | None = Field(None, description="For review.")

    def options(self) -> dict[str, Any]:
        """The keywords for `write_file` or `review_file`."""
        options = self.model_dump(exclude={"name", "task", "model"}, exclude_defaults=True)
        other_task, other_keys = ("review", ["story", "ending_column"])
        if self.task == "review":
            other_task, other_keys = ("write", ["mood", "instruction", "n"])
        for key in other_keys:
            if key in options:
                raise StoryEndError(f"{key} is for task={other_task}. Leave it out, or name that task.")
        return options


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
    """`choice` counts from 1. A probability is relative to the other endings. It is not a grade."""

    id: str
    story: list[str]
    endings: list[WeighedEnding]
    choice: int
    tie: bool
    model: str
    warnings: list[str]


@dataclass
class ReviewedEnding:
    """`fit` is the chance that a reader would accept the ending. A sound ending has no findings.

    One that is empty, too long or in another language has a null `fit`, and an `error` that says so.
    """

    text: str
    fit: float | None
    findings: list[Finding]
    error: str | None = None


@dataclass
class Reviewed:
    id: str
    story: list[str]
    endings: list[ReviewedEnding]
    model: str
    warnings: list[str]


@dataclass
class ReviewedBatch:
    results: list[Reviewed]


@dataclass
class WrittenBatch:
    results: list[Written]


@dataclass
class ChoiceBatch:
    results: list[Choice]


@dataclass
class ServedModel:
    """One that is not `loaded` loads at its first request, and may then download its base model.

    `heeds` says which of `instruction`, `mood` and `start` a writer takes.
    """

    name: str
    kind: Literal["writer", "judge"]
    summary: str
    loaded: bool
    heeds: list[str]


@dataclass
class Models:
    """The first of each kind is the default. `has_extra` is whether the extra `pretrained` is installed."""

    models: list[ServedModel]
    has_extra: bool


@dataclass
class SkippedRow:
    """`number` is the row or line as an editor shows it."""

    number: int
    reason: str


@dataclass
class Progress:
    id: str
    name: str
    state: Literal["waiting", "running", "done", "failed"]
    done: int
    total: int | None
    warnings: list[str]
    error: str | None
    skipped: int = 0
    summary: str | None = None
    model: str = ""
    unit: str = "row"
    skipped_rows: list[SkippedRow] = field(default_factory=list)
