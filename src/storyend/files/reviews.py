"""Reviews as tables: the input as it came, then each ending's fit and findings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from storyend.files.results import ExtendedRow, Shape, save_extended
from storyend.files.sinks import Sink
from storyend.records import BadRow, Cells, Review, ReviewedEnding

_COLUMNS = ("fit", "findings", "sentence", "feedback")


def save_reviews(sink: Sink, results: Iterable[Review | BadRow], shape: Shape, most: int) -> None:
    """A row for each story. `most` is the largest number of endings that a story has."""
    names = list(_COLUMNS)
    if most > 1:
        names = [f"{name}_{number}" for number in range(1, most + 1) for name in _COLUMNS]

    def rows() -> Iterator[ExtendedRow]:
        for result in results:
            if isinstance(result, BadRow):
                yield ExtendedRow(result.cells, [*[None] * len(names), None, result.error])
                continue
            added = [cell for ending in result.endings for cell in _cells(ending)]
            added += [None] * (len(names) - len(added))
            yield ExtendedRow(result.story.cells, [*added, result.warnings, _errors(result, most)])

    save_extended(sink, shape, [*names, "warnings", "error"], rows())


def save_reviewed_endings(sink: Sink, review: Review, shape: Shape, cells: Iterable[Cells]) -> None:
    """A row for each of one story's endings. `cells` has each ending's row of the input."""
    rows = []
    for row_cells, ending in zip(cells, review.endings, strict=True):
        rows.append(ExtendedRow(row_cells, [*_cells(ending), review.warnings, ending.error]))
    save_extended(sink, shape, [*_COLUMNS, "warnings", "error"], rows)


def _cells(ending: ReviewedEnding) -> list[object]:
    kinds = ", ".join(finding.kind for finding in ending.findings)
    sentence = ending.findings[0].sentence if ending.findings else None
    feedback = " ".join(finding.message for finding in ending.findings)
    return [ending.fit, kinds or None, sentence, feedback or None]


def _errors(review: Review, most: int) -> str | None:
    errors = []
    for number, ending in enumerate(review.endings, start=1):
        if ending.error:
            errors.append(f"Ending {number}: {ending.error}" if most > 1 else ending.error)
    return " ".join(errors) or None
