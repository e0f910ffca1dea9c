"""Groups a stream of stories into batches of bounded cost, and keeps their order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from storyend.concurrency import ordered_map
from storyend.errors import StoryEndError
from storyend.records import BadRow, Story
from storyend.text.stories import StoryLike, as_story, collection

Item = TypeVar("Item")
Result = TypeVar("Result")
_PADDED_CHARACTERS = 60_000  # so that a hundred short stories are not padded to the length of a very long one


def checked_stories(
    stories: Iterable[StoryLike | BadRow], check: Callable[[Story], Story] = lambda story: story
) -> Iterator[Story | BadRow]:
    """Refuses a bare string at once, rather than at the first result."""

    def checked(story: StoryLike | BadRow, id: str) -> Story | BadRow:
        if isinstance(story, BadRow):
            return story
        return check(as_story(story, id))

    return numbered(checked, collection(stories, "stories"))


def numbered(convert: Callable[[Item, str], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Gives each item its number as its id, and names it by that number in an error."""
    for number, item in enumerate(items, start=1):
        try:
            yield convert(item, str(number))
        except StoryEndError as error:
            raise StoryEndError(f"story {number}: {error}") from error


def in_batches(
    stories: Iterable[Story | BadRow],
    size: int,
    work: Callable[[Sequence[Story]], Sequence[Result]],
    concurrency: int | None = None,
) -> Iterator[Result | BadRow]:
    """Runs `work` on each batch's good stories. A bad row keeps its place among the results.

    With a `concurrency`, each story is a batch by itself, and that many run at once.
    """
    if concurrency is not None:
        yield from ordered_map(
            lambda story: story if isinstance(story, BadRow) else work([story])[0], stories, concurrency
        )
        return
    for batch in _batches(stories, size):
        good = [story for story in batch if isinstance(story, Story)]
        results = iter(work(good) if good else ())
        for story in batch:
            yield story if isinstance(story, BadRow) else next(results)


def _batches(stories: Iterable[Story | BadRow], size: int) -> Iterator[list[Story | BadRow]]:
    batch: list[Story | BadRow] = []
    longest = 0
    for story in stories:
        length = _characters(story)
        padded = max(longest, length) * (len(batch) + 1)
        if batch and (len(batch) >= size or padded > _PADDED_CHARACTERS):
            yield batch
            batch, longest = [], 0
        batch.append(story)
        longest = max(longest, length)
    if batch:
        yield batch


def _characters(story: Story | BadRow) -> int:
    if isinstance(story, BadRow):
        return 0
    return sum(len(text) for text in (*story.sentences, *story.candidates))
