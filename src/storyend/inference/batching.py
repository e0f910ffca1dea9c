"""Groups a stream of stories into batches of bounded cost, and keeps their order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from storyend.concurrency import ordered_map
from storyend.errors import StoryEndError
from storyend.files.memory import given_stories, given_story
from storyend.records import BadRow, Story
from storyend.storage.journal import Pass, Recordable
from storyend.text.stories import StoryLike, collection

Item = TypeVar("Item")
Result = TypeVar("Result")
Outcome = TypeVar("Outcome", bound=Recordable)
_PADDED_CHARACTERS = 60_000  # so that a hundred short stories are not padded to the length of a very long one


def checked_stories(
    stories: Iterable[StoryLike | BadRow], check: Callable[[Story], Story] = lambda story: story
) -> Iterator[Story | BadRow]:
    """Refuses a bare string at once, rather than at the first result."""

    def checked(story: StoryLike | BadRow, id: str) -> Story | BadRow:
        if isinstance(story, BadRow):
            return story
        return check(given_story(story, id))

    return numbered(checked, collection(given_stories(stories), "stories"))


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
    work: Callable[[Sequence[Story]], Sequence[Outcome]],
    concurrency: int | None = None,
    journal_pass: Pass[Outcome] | None = None,
) -> Iterator[Outcome | BadRow]:
    """Runs `work` on each batch's good stories. A bad row keeps its place among the results.

    With a `concurrency`, each story is a batch by itself, and that many run at once. With a `journal_pass`, each batch
    is recorded as soon as it ends, and one that an interrupted run finished is not run again.
    """

    def run(batch: Mapping[int, Story | BadRow]) -> list[Outcome | BadRow]:
        good = {place: story for place, story in batch.items() if isinstance(story, Story)}
        if not good:
            results: Iterator[Outcome] = iter(())
        elif journal_pass is None:
            results = iter(work(list(good.values())))
        else:
            results = iter(journal_pass.replay_or_run(work, good))
        return [story if isinstance(story, BadRow) else next(results) for story in batch.values()]

    if concurrency is None:
        batches: Iterator[Mapping[int, Story | BadRow]] = _batches(stories, size)
    else:
        batches = ({place: story} for place, story in enumerate(stories, start=1))
    for batch_results in ordered_map(run, batches, concurrency or 1):
        yield from batch_results


def _batches(stories: Iterable[Story | BadRow], size: int) -> Iterator[dict[int, Story | BadRow]]:
    """Each batch has its stories by their places among all the stories, from 1."""
    batch: dict[int, Story | BadRow] = {}
    longest = 0
    for place, story in enumerate(stories, start=1):
        length = _characters(story)
        padded = max(longest, length) * (len(batch) + 1)
        if batch and (len(batch) >= size or padded > _PADDED_CHARACTERS):
            yield batch
            batch, longest = {}, 0
        batch[place] = story
        longest = max(longest, length)
    if batch:
        yield batch


def _characters(story: Story | BadRow) -> int:
    if isinstance(story, BadRow):
        return 0
    return sum(len(text) for text in (*story.sentences, *story.candidates))
