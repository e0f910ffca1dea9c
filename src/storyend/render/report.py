"""A report of scores or of ratings as a table, in text, Markdown or LaTeX."""

from __future__ import annotations

from storyend.metrics.bootstrap import SMALLEST_P
from storyend.metrics.table import Column, metric_column
from storyend.records import Rated, Report, Score, System
from storyend.render.tables import latex_table, markdown_table
from storyend.render.terminal import aligned, visible

INTERVAL_TITLE = "95% interval"
_P_NOTE = "p is a paired bootstrap test against the first system, adjusted for the number of systems."
_RATING_COLUMNS = {"grammar": Column("Gram", 2, headline=True), "logic": Column("Logic", 2, headline=True)}


def report_text(report: Report) -> list[str]:
    """The lines of the report as aligned text, with its signature."""
    rows = _report_rows(report)
    return [*aligned(rows, right=range(1, len(rows[0]))), "", *_notes(report), visible(report.signature)]


def report_markdown(report: Report) -> list[str]:
    """The lines of the report as a Markdown table, with its signature."""
    return [*markdown_table(_report_rows(report), _notes(report)), "", f"`{report.signature}`"]


def report_latex(report: Report) -> list[str]:
    """The lines of the report as a LaTeX `tabular`, with its signature in a comment."""
    header, *rows = _report_rows(report)
    system_count = len(report.systems)
    return latex_table([header], rows[:system_count], rows[system_count:], comments=[report.signature, *_notes(report)])


def rated_lines(rated: Rated, format: str) -> list[str]:
    """The lines of a table of people's ratings. `format` is `text`, `markdown` or `latex`."""
    rows = [_header(_RATING_COLUMNS, with_p=True)]
    for system in rated.systems:
        rows.append(_row(system.name, system, _RATING_COLUMNS, with_p=True))

    alphas = []
    for question, alpha in rated.agreement.items():
        alphas.append(f"{question} {'none' if alpha is None else round(alpha, 2)}")
    notes = [
        f"{rated.count} stories, {rated.raters} raters. {_P_NOTE}",
        f"Agreement, as Krippendorff's ordinal alpha: {', '.join(alphas)}.",
    ]

    if format == "latex":
        return latex_table(rows[:1], rows[1:], comments=notes)
    if format == "markdown":
        return markdown_table(rows, notes)
    return [*aligned(rows, right=range(1, len(rows[0]))), "", *notes]


def interval_cell(score: Score, column: Column) -> str:
    """The score's interval, in the number format of `column`."""
    return f"{column.format(score.low)} to {column.format(score.high)}"


def p_cell(score: Score) -> str:
    """The score's p-value, adjusted where it has been, or an empty cell where it has none."""
    p = score.p if score.p_adjusted is None else score.p_adjusted
    if p is None:
        return ""
    return "< 0.001" if p <= SMALLEST_P else f"{p:.3f}"


def _notes(report: Report) -> list[str]:
    return [_P_NOTE] if _has_paired_tests(report) else []


def _label(system: System) -> str:
    return system.name if system.seeds == 1 else f"{system.name} (mean of {system.seeds} seeds)"


def _report_rows(report: Report) -> list[list[str]]:
    """The header, then the systems, then the floors."""
    columns = _columns(report)
    with_p = _has_paired_tests(report)
    rows = [_header(columns, with_p=with_p)]
    rows += [_row(_label(system), system, columns, with_p=with_p) for system in report.systems]
    rows += [_row(f"floor: {floor.name}", floor, columns, with_p=with_p) for floor in report.floors]
    return rows


def _columns(report: Report) -> dict[str, Column]:
    """The report's metrics by name, with the headline metrics first."""
    first_system = (*report.systems, *report.floors)[0]
    columns = {name: metric_column(name) for name in first_system.metrics}
    headlines = {name: column for name, column in columns.items() if column.headline}
    return headlines | columns


def _has_paired_tests(report: Report) -> bool:
    for system in (*report.systems, *report.floors):
        if any(score.p is not None for score in system.metrics.values()):
            return True
    return False


def _header(columns: dict[str, Column], *, with_p: bool) -> list[str]:
    cells = ["system"]
    for column in columns.values():
        cells.append(column.title)
        if column.headline:
            cells.append(INTERVAL_TITLE)
            if with_p:
                cells.append("p")
    return cells


def _row(label: str, system: System, columns: dict[str, Column], *, with_p: bool) -> list[str]:
    cells = [label]
    for name, column in columns.items():
        score = system.metrics[name]
        cells.append(column.format(score.value))
        if column.headline:
            cells.append(interval_cell(score, column))
            if with_p:
                cells.append(p_cell(score))
    return cells
