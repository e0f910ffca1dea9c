"""Results as plain text."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence

from storyend.records import BadRow, Checked, Choice, Inspection, ModelInfo, Overlap, Written

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MAX_LISTED = 10  # bad rows of a file, or ids of an overlap
PROBABILITY_NOTE = "A probability is relative to the other endings. It is not a grade."


def visible(text: str) -> str:
    """`text` on one line, with its control characters escaped so that they cannot act on a terminal."""
    return _CONTROL.sub(_escape_control, text)


def _escape_control(match: re.Match[str]) -> str:
    character = match[0]
    if character.isspace():
        return " "
    return ascii(character).strip("'")


def aligned(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[str]:
    """`rows` as lines of aligned columns. `right` has the indexes of the right-aligned columns."""
    safe_rows = [list(map(visible, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*safe_rows, strict=True)]
    lines = []
    for row in safe_rows:
        cells = []
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            cells.append(cell.rjust(width) if index in right else cell.ljust(width))
        lines.append("  ".join(cells).rstrip())
    return lines


def written_line(result: Written | BadRow, separator: str) -> str:
    """A story's endings, joined by `separator`. A skipped row gives an empty line."""
    if isinstance(result, BadRow):
        return ""
    return separator.join(visible(ending.text) for ending in result.endings)


def choice_line(result: Choice | BadRow) -> str:
    """The chosen ending's number. A skipped row gives an empty line."""
    if isinstance(result, BadRow):
        return ""
    return str(result.choice)


def choice_lines(choice: Choice) -> list[str]:
    """The chosen ending, then a table of all the endings, best first."""
    rows = [("rank", "ending", "score", "probability", "")]
    ranks_and_numbers = sorted((rank, number) for number, rank in enumerate(choice.ranks, start=1))
    for rank, number in ranks_and_numbers:
        ending = choice.endings[number - 1]
        probability = "-" if ending.probability is None else f"{ending.probability:.1%}"
        rows.append((str(rank), str(number), f"{ending.score:.2f}", probability, ending.text))

    lines = [visible(choice.best.text), "", *aligned(rows, right=range(4))]
    if choice.tie:
        lines.append("The best endings tie.")
    if len(choice.endings) > 1:
        lines.append(PROBABILITY_NOTE)
    else:
        lines.append("A single ending has no probability, because there is no other to compare it with.")
    return lines


def checked_lines(checked: Checked) -> Iterator[str]:
    """What `check` found in each file, then the stories that each two files share."""
    for inspection in checked.files:
        yield from map(visible, _inspection_lines(inspection))
    for overlap in checked.overlaps:
        yield visible(_overlap_line(overlap))


def _inspection_lines(inspection: Inspection) -> Iterator[str]:
    yield f"{inspection.file}: {inspection.count} read, {inspection.layout}"
    for fact in inspection.facts:
        yield f"  {fact}"
    for oddity in inspection.oddities:
        yield f"  odd: {oddity}"
    for bad_row in inspection.bad_rows[:_MAX_LISTED]:
        yield f"  bad: {bad_row}"
    if len(inspection.bad_rows) > _MAX_LISTED:
        yield f"  and {len(inspection.bad_rows) - _MAX_LISTED} more bad rows; --format json lists them all"
    if not inspection.oddities and not inspection.bad_rows:
        yield "  nothing odd"


def _overlap_line(overlap: Overlap) -> str:
    noun = "story" if overlap.count == 1 else "stories"
    line = f"{overlap.first} and {overlap.second} share {overlap.count} {noun}"
    if overlap.ids:
        line += f"; their ids in the second file: {', '.join(overlap.ids[:_MAX_LISTED])}"
    if overlap.count > _MAX_LISTED:
        line += ", ..."
    return line


def model_lines(models: Sequence[ModelInfo]) -> list[str]:
    """A table of the bundled models, then one of the architectures that can be trained."""
    bundled = []
    trainable = []
    for model in models:
        if model.megabytes is None:
            trainable.append((f"  {model.name}", model.kind, model.summary))
        else:
            bundled.append((f"  {model.name}", model.kind, f"{model.megabytes:.1f} MB", model.summary))
    return ["Bundled models", *aligned(bundled, right=[2]), "", "Architectures to train", *aligned(trainable)]
