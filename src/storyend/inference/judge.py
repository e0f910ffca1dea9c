"""Chooses between endings."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from storyend.errors import StoryEndError
from storyend.inference.batching import checked_stories, in_batches
from storyend.inference.caveats import caveats
from storyend.inference.loading import Loaded
from storyend.records import BadRow, Choice, Ending, Story
from storyend.text.stories import StoryLike, as_story, checked_endings, collection

_BATCH = 64
_DIGITS = 5  # beyond these a score is rounding noise, which must not break a tie


class Judge:
    """Load it once and use it often, from any thread."""

    def __init__(self, loaded: Loaded) -> None:
        self.loaded = loaded.require("a judge")
        self.name = loaded.name

    def choose(self, story: StoryLike, endings: Iterable[str] | None = None) -> Choice:
        """Scores 1 to 64 endings; by default, the `Story`'s own candidates."""
        checked = as_story(story)
        if endings is not None:
            checked = replace(checked, candidates=checked_endings(endings), label=None)
        return self.judge_batch([_with_candidates(checked)])[0]

    def choose_many(
        self, items: Iterable[Story | BadRow | tuple[StoryLike, Iterable[str]]]
    ) -> Iterator[Choice | BadRow]:
        """Takes stories with their candidates, or (story, endings) pairs. Result k is item k."""
        stories = (_as_item(number, item) for number, item in enumerate(collection(items, "items"), start=1))
        return in_batches(checked_stories(stories, _with_candidates), _BATCH, self.judge_batch)

    def judge_batch(self, stories: Sequence[Story]) -> list[Choice]:
        # The model sees each ending once and in sorted order, so the order given cannot matter.
        ordered = [replace(story, candidates=tuple(sorted(set(story.candidates))), label=None) for story in stories]
        with self.loaded.running():
            scored = self.loaded.model.score(ordered)
        return [
            self._choice(story, dict(zip(seen.candidates, scores, strict=True)))
            for story, seen, scores in zip(stories, ordered, scored, strict=True)
        ]

    def _choice(self, story: Story, by_text: dict[str, float]) -> Choice:
        scores = [round(by_text[text], _DIGITS) for text in story.candidates]
        raised = [math.exp(score - max(scores)) for score in scores]
        warnings = caveats(self.loaded, story)
        endings = tuple(
            Ending(text, score, share / math.fsum(raised) if len(scores) > 1 else None, warnings)
            for text, score, share in zip(story.candidates, scores, raised, strict=True)
        )
        return Choice(story.id, story, endings, self.name, warnings)


def _as_item(number: int, item: Story | BadRow | tuple[StoryLike, Iterable[str]]) -> Story | BadRow:
    if isinstance(item, Story | BadRow):
        return item
    try:
        if not (isinstance(item, tuple | list) and len(item) == 2):
            raise StoryEndError("it is neither a Story nor a pair of a story and its endings. Give one of those.")
        return replace(as_story(item[0], str(number)), candidates=checked_endings(item[1]))
    except StoryEndError as error:
        raise StoryEndError(f"story {number}: {error}") from error


def _with_candidates(story: Story) -> Story:
    """A story with only a reference has that as its lone ending."""
    return replace(story, candidates=checked_endings(story.candidates or ([story.ending] if story.ending else [])))
