"""Figures with their intervals, as a picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Point(NamedTuple):
    name: str
    value: float
    low: float
    high: float
    published: float | None


def interval_plot(points: Sequence[Point], *, floors: int, title: str, axis: str) -> Figure:
    """The last `floors` points need no model, and are grey."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.6 + 0.28 * len(points)), dpi=110, layout="constrained")
    axes = figure.subplots()
    systems = len(points) - floors
    for row, point in enumerate(points):
        colour = "#1f5f99" if row < systems else "#8a8a8a"
        axes.plot([point.low, point.high], [row, row], color=colour, linewidth=2)
        axes.plot(point.value, row, "o", color=colour, label=None if row else "measured, with its 95% interval")
    if published := [(point.published, row) for row, point in enumerate(points) if point.published is not None]:
        axes.plot(*zip(*published, strict=True), "x", color="#c2571a", label="published")
    axes.set_yticks(range(len(points)), [point.name for point in points], parse_math=False)
    axes.set(xlabel=axis, ylim=(len(points) - 0.4, -0.6))
    axes.grid(color="#e8e8e8")
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title, parse_math=False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
