"""Writes, chooses and scores the endings of short stories."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from storyend.api.data import check, read_stories, split
    from storyend.api.explaining import explain
    from storyend.api.files import choose_file, write_file
    from storyend.api.models import choose, list_models, load_judge, load_writer, write
    from storyend.api.quizzes import quiz
    from storyend.api.rating import rate_report, rate_sheet
    from storyend.api.reproducing import reproduce
    from storyend.api.reviewing import review, review_file
    from storyend.api.scoring import evaluate
    from storyend.api.training import train
    from storyend.errors import StoryEndError
    from storyend.explanations import Explanation
    from storyend.inference.judge import Judge
    from storyend.inference.writer import Writer
    from storyend.quizzes.items import Quiz, QuizEnding, QuizItem, SkippedStory
    from storyend.records import BadRow, Choice, Ending, Finding, Report, Review, Story, Written
    from storyend.web.serving import serve

__all__ = [
    "BadRow",
    "Choice",
    "Ending",
    "Explanation",
    "Finding",
    "Judge",
    "Quiz",
    "QuizEnding",
    "QuizItem",
    "Report",
    "Review",
    "SkippedStory",
    "Story",
    "StoryEndError",
    "Writer",
    "Written",
    "check",
    "choose",
    "choose_file",
    "evaluate",
    "explain",
    "list_models",
    "load_judge",
    "load_writer",
    "quiz",
    "rate_report",
    "rate_sheet",
    "read_stories",
    "reproduce",
    "review",
    "review_file",
    "serve",
    "split",
    "train",
    "write",
    "write_file",
]

# Imported at first use, so that `import storyend` costs nothing.
_HOMES = {
    "api.data": ("check", "read_stories", "split"),
    "api.explaining": ("explain",),
    "api.training": ("train",),
    "api.models": ("choose", "list_models", "load_judge", "load_writer", "write"),
    "api.quizzes": ("quiz",),
    "api.rating": ("rate_report", "rate_sheet"),
    "api.reproducing": ("reproduce",),
    "api.reviewing": ("review", "review_file"),
    "api.files": ("choose_file", "write_file"),
    "api.scoring": ("evaluate",),
    "errors": ("StoryEndError",),
    "explanations": ("Explanation",),
    "inference.judge": ("Judge",),
    "inference.writer": ("Writer",),
    "quizzes.items": ("Quiz", "QuizEnding", "QuizItem", "SkippedStory"),
    "records": ("BadRow", "Choice", "Ending", "Finding", "Report", "Review", "Story", "Written"),
    "web.serving": ("serve",),
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
