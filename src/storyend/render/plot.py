"""A plot of scores with their intervals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SYSTEM_COLOUR = "#1f5f99"
_FLOOR_COLOUR = "#8a8a8a"
_PUBLISHED_COLOUR = "#c2571a"


class Point(NamedTuple):
    """A system's measured score and its interval, and the score that its paper gives, if any."""

    name: str
    value: float
    low: float
    high: float
    published: float | None


def interval_plot(points: Sequence[Point], *, floor_count: int, title: str, axis_label: str) -> Figure:
    """One row for each of `points`. The last `floor_count` of them are floors, and are drawn in grey."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.6 + 0.28 * len(points)), dpi=110, layout="constrained")
    axes = figure.subplots()
    system_count = len(points) - floor_count
    published_values = []
    published_rows = []
    for row, point in enumerate(points):
        colour = _SYSTEM_COLOUR if row < system_count else _FLOOR_COLOUR
        legend_label = "measured, with its 95% interval" if row == 0 else None
        axes.plot([point.low, point.high], [row, row], color=colour, linewidth=2)
        axes.plot(point.value, row, "o", color=colour, label=legend_label)
        if point.published is not None:
            published_values.append(point.published)
            published_rows.append(row)
    if published_values:
        axes.plot(published_values, published_rows, "x", color=_PUBLISHED_COLOUR, label="published")

    axes.set_yticks(range(len(points)), [point.name for point in points], parse_math=False)
    axes.set(xlabel=axis_label, ylim=(len(points) - 0.4, -0.6))
    axes.grid(color="#e8e8e8")
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title, parse_math=False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
