"""What the routes of quizzes take and give."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from storyend import limits
from storyend.quizzes import items
from storyend.quizzes.options import FEWEST_CHOICES, MOST_CHOICES, TITLE_CHARACTERS
from storyend.web.schemas import Body, Name, StoryText

QuizFormat = Literal["json", "text", "html", "gift", "csv", "tsv", "xlsx", "jsonl"]
Title = Annotated[str, Field(min_length=1, max_length=TITLE_CHARACTERS)]


class FinishedStory(Body):
    story: StoryText
    ending: str | None = Field(None, description="Default: the story's last sentence.")
    id: str | None = Field(None, description="Default: the story's number, from 1.")


class MakeQuiz(Body):
    stories: list[StoryText | FinishedStory] = Field(min_length=1, max_length=limits.BATCH_STORIES)
    choices: int | None = Field(None, ge=FEWEST_CHOICES, le=MOST_CHOICES)
    seed: int | None = None
    title: Title | None = None
    model: str | None = Field(None, description="A chat model of GET /api/models, or rules.")
    judge: Name = None
    margin: float | None = Field(None, ge=0)
    ban: list[str] | None = Field(None, max_length=limits.BANS)
    for_children: bool | None = None
    format: QuizFormat = "json"


class QuizEnding(Body):
    text: str = Field(min_length=1)
    kind: items.EndingKind
    source: str


class QuizItem(Body):
    """`label` is the right ending's number, from 1."""

    id: str
    story: list[str] = Field(min_length=1)
    endings: list[QuizEnding] = Field(min_length=FEWEST_CHOICES, max_length=MOST_CHOICES)
    label: int
    warnings: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        keys = [number for number, ending in enumerate(self.endings, start=1) if ending.kind == "right"]
        if keys != [self.label]:
            raise ValueError("one ending must have the kind right, and label must be its number")
        return self

    def record(self) -> items.QuizItem:
        endings = tuple(items.QuizEnding(ending.text, ending.kind, ending.source) for ending in self.endings)
        return items.QuizItem(self.id, tuple(self.story), endings, tuple(self.warnings))


class SkippedStory(Body):
    id: str
    reason: str


class Quiz(Body):
    """Every story is among the `items` or the `skipped`."""

    title: Title
    items: list[QuizItem] = Field(max_length=limits.BATCH_STORIES)
    skipped: list[SkippedStory] = Field(default_factory=list)
    model: str
    judge: str
    warnings: list[str] = Field(default_factory=list)


class QuizFile(Body):
    quiz: Quiz = Field(description="The answer of POST /api/quiz, which may have been edited.")
    format: QuizFormat

    def record(self) -> items.Quiz:
        quiz = self.quiz
        kept = tuple(item.record() for item in quiz.items)
        skipped = tuple(items.SkippedStory(story.id, story.reason) for story in quiz.skipped)
        return items.Quiz(quiz.title, kept, skipped, quiz.model, quiz.judge, tuple(quiz.warnings))
