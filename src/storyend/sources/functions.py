"""A Python function as a writer, or as a judge or a grader."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Self, SupportsFloat

from storyend.decoding.variety import gather
from storyend.errors import StoryEndError
from storyend.options import Request
from storyend.records import Ending, Story
from storyend.sources.base import Loaded, LoadOptions


class StoryText(str):
    """The story that a function is given: its text, with its `sentences` as an attribute."""

    sentences: tuple[str, ...]

    @classmethod
    def of(cls, story: Story) -> Self:
        text = cls(story)
        text.sentences = story.sentences
        return text


WriterFunction = Callable[[StoryText], str | Ending]
JudgeFunction = Callable[[StoryText, str], SupportsFloat]


class FunctionModel(Loaded):
    """A function of one argument writes, and a function of two judges."""

    supports: frozenset[str] = frozenset()

    def __init__(self, function: Callable[..., object]) -> None:
        name = getattr(function, "__name__", type(function).__name__)
        writes, judges = accepts(function, 1, if_unknown=True), accepts(function, 2, if_unknown=True)
        if not (writes or judges):
            raise StoryEndError(
                f"{name} takes the wrong arguments. A writer takes a story, and a judge takes a story and an ending."
            )
        super().__init__(name, proposer=self if writes else None, scorer=self if judges else None, concurrency=1)
        self._function = function

    def identity(self) -> Hashable:
        # `model.score` is a new object each time that it is looked up.
        function = self._function
        return (id(function.__self__), function.__func__) if inspect.ismethod(function) else id(function)

    def propose(self, stories: Sequence[Story], request: Request) -> list[list[Ending]]:
        return [self._endings(story, request) for story in stories]

    def score(self, stories: Sequence[Story]) -> list[list[float]]:
        scores = []
        for story in stories:
            scores.append([self._score(story, ending) for ending in story.candidates])
        return scores

    def _endings(self, story: Story, request: Request) -> list[Ending]:
        return gather(lambda attempt, missing: self._write(story), story, request)

    def _write(self, story: Story) -> Ending | None:
        result = self._function(StoryText.of(story))
        if not isinstance(result, str | Ending):
            raise StoryEndError(f"the writer {self.name} returned {type(result).__name__}. Return the ending as text.")
        text = str(result).strip()
        score = result.score if isinstance(result, Ending) else 0.0
        return Ending(text, score) if text else None

    def _score(self, story: Story, ending: str) -> float:
        return finite_number(self._function(StoryText.of(story), ending), f"the judge {self.name}")


def from_function(function: object, options: LoadOptions) -> Loaded:
    if not callable(function):
        raise StoryEndError(f"a model cannot be {type(function).__name__}. Give its name, its folder or a function.")
    model = FunctionModel(function)
    options.refuse_base(model.name)
    return model


def accepts(function: Callable[..., object], count: int, *, if_unknown: bool = False) -> bool:
    """Whether `function` can be called with `count` arguments. Some built-in functions do not tell."""
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:
        return if_unknown
    return True


def finite_number(result: object, returned_by: str) -> float:
    if not (isinstance(result, SupportsFloat) and math.isfinite(result)):
        raise StoryEndError(f"{returned_by} returned {result!r:.40}. Return a finite number.")
    return float(result)
