"""Groups a stream of stories into batches of bounded cost, and keeps their order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from storyend.errors import StoryEndError
from storyend.records import BadRow, Story
from storyend.text.stories import StoryLike, as_story, collection

Result = TypeVar("Result")
_PADDED_CHARACTERS = 60_000  # one very long story must not be padded to by a hundred short ones


def checked_stories(
    stories: Iterable[StoryLike | BadRow], check: Callable[[Story], Story] = lambda story: story
) -> Iterator[Story | BadRow]:
    """Refuses a bare string at once, rather than at the first result."""

    def checked(story: StoryLike | BadRow, id: str) -> Story | BadRow:
        return story if isinstance(story, BadRow) else check(as_story(story, id))

    return numbered(checked, collection(stories, "stories"))


def numbered(make: Callable[[Any, str], Result], items: Iterable[Any]) -> Iterator[Result]:
    """Gives each item its number as its id, and names it by that in an error."""
    for number, item in enumerate(items, start=1):
        try:
            yield make(item, str(number))
        except StoryEndError as error:
            raise StoryEndError(f"story {number}: {error}") from error


def in_batches(
    stories: Iterable[Story | BadRow], size: int, work: Callable[[Sequence[Story]], Sequence[Result]]
) -> Iterator[Result | BadRow]:
    for batch in _batches(stories, size):
        good = [story for story in batch if isinstance(story, Story)]
        results = iter(work(good) if good else ())
        yield from (story if isinstance(story, BadRow) else next(results) for story in batch)


def _batches(stories: Iterable[Story | BadRow], size: int) -> Iterator[list[Story | BadRow]]:
    batch: list[Story | BadRow] = []
    longest = 0
    for story in stories:
        length = sum(map(len, (*story.sentences, *story.candidates))) if isinstance(story, Story) else 0
        if batch and (len(batch) >= size or max(longest, length) * (len(batch) + 1) > _PADDED_CHARACTERS):
            yield batch
            batch, longest = [], 0
        batch.append(story)
        longest = max(longest, length)
    if batch:
        yield batch
