"""Reviews as plain text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from storyend.records import BadRow, Review, ReviewedEnding
from storyend.render.terminal import visible


def review_lines(review: Review, labels: Sequence[str]) -> Iterator[str]:
    """Each ending after its label, in the order given, with its fit and its findings under it."""
    for label, ending in zip(labels, review.endings, strict=True):
        yield visible(f"{label}: {ending.text}").rstrip()
        for line in _remarks(ending):
            yield visible(f"  {line}")


def story_review_lines(result: Review | BadRow) -> Iterator[str]:
    """As `review_lines`, for one of many stories, which is named by its id."""
    if isinstance(result, BadRow):
        yield visible(f"story {result.id}:")
        yield visible(f"  not reviewed: {result.error}")
    elif len(result.endings) == 1:
        yield from review_lines(result, [f"story {result.id}"])
    else:
        numbers = range(1, len(result.endings) + 1)
        yield from review_lines(result, [f"story {result.id}, ending {number}" for number in numbers])


def _remarks(ending: ReviewedEnding) -> list[str]:
    if ending.fit is None:
        return [f"not reviewed: {ending.error}"]
    if not ending.findings:
        return [f"fit {ending.fit:.0%}, no findings"]
    return [f"fit {ending.fit:.0%}", *(f"{finding.kind}: {finding.message}" for finding in ending.findings)]
