"""Results as plain text."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence

from storyend.records import BadRow, Checked, Choice, ModelInfo, Written

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SHOWN = 10
RELATIVE = "A probability is relative to the other endings. It is no grade."


def visible(text: str) -> str:
    """One line in which nothing can steer a terminal."""
    return _CONTROL.sub(lambda match: " " if match[0].isspace() else ascii(match[0])[1:-1], text)


def aligned(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[str]:
    shown = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    return [
        "  ".join((cell.rjust if k in right else cell.ljust)(widths[k]) for k, cell in enumerate(row)).rstrip()
        for row in shown
    ]


def written_line(result: Written | BadRow, between: str) -> str:
    return "" if isinstance(result, BadRow) else between.join(visible(ending.text) for ending in result.endings)


def choice_line(result: Choice | BadRow) -> str:
    return "" if isinstance(result, BadRow) else str(result.choice)


def choice_lines(choice: Choice) -> list[str]:
    """The chosen ending, then all of them, best first."""
    rows = [("rank", "ending", "score", "probability", "")]
    for rank, number in sorted((rank, number) for number, rank in enumerate(choice.ranks, start=1)):
        ending = choice.endings[number - 1]
        probability = "-" if ending.probability is None else f"{ending.probability:.1%}"
        rows.append((str(rank), str(number), f"{ending.score:.2f}", probability, ending.text))
    lines = [visible(choice.best.text), "", *aligned(rows, right=range(4))]
    if choice.tie:
        lines.append("The best endings tie.")
    return [*lines, RELATIVE if len(choice.endings) > 1 else "A lone ending has no probability: there is no other."]


def checked_lines(checked: Checked) -> Iterator[str]:
    for file in checked.files:
        yield visible(f"{file.file}: {file.count} read, {file.layout}")
        yield from (visible(f"  {fact}") for fact in file.facts)
        yield from (visible(f"  odd: {oddity}") for oddity in file.oddities)
        yield from (visible(f"  bad: {row}") for row in file.bad_rows[:_SHOWN])
        if len(file.bad_rows) > _SHOWN:
            yield f"  and {len(file.bad_rows) - _SHOWN} more bad rows; --format json lists them all"
        if not (file.oddities or file.bad_rows):
            yield "  nothing odd"
    for overlap in checked.overlaps:
        ids = f"; their ids in the latter: {', '.join(overlap.ids[:_SHOWN])}" if overlap.ids else ""
        more = ", ..." if overlap.count > _SHOWN else ""
        noun = "story" if overlap.count == 1 else "stories"
        yield visible(f"{overlap.first} and {overlap.second} share {overlap.count} {noun}{ids}{more}")


def model_lines(models: Sequence[ModelInfo]) -> list[str]:
    bundled = [("  " + m.name, m.kind, f"{m.megabytes:.1f} MB", m.summary) for m in models if m.megabytes is not None]
    trainable = [("  " + m.name, m.kind, m.summary) for m in models if m.megabytes is None]
    return ["Bundled models", *aligned(bundled, right=[2]), "", "Architectures to train", *aligned(trainable)]
