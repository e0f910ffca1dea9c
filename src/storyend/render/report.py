"""A report as a table, in text, Markdown or LaTeX."""

from __future__ import annotations

from storyend.records import Rated, Report, Score
from storyend.render.tables import latex_table, markdown_table
from storyend.render.terminal import aligned

# BLEU-2 leads, because nonsense can top BLEU-1.
_TITLES = {
    "bleu2": "BLEU-2",
    "bleu1": "BLEU-1",
    "bleu4": "BLEU-4",
    "rouge_l": "ROUGE-L",
    "distinct1": "distinct-1",
    "distinct2": "distinct-2",
    "length_ratio": "length ratio",
    "grader": "grader",
    "accuracy": "accuracy",
    "las": "LAS",
    "uas": "UAS",
}


def _value(name: str, score: Score) -> str:
    return f"{score.value:.{1 if name.startswith('distinct') else 2}f}"


def _rows(report: Report) -> list[list[str]]:
    systems = [*report.systems, *report.floors]
    lead, *others = [name for name in _TITLES if name in systems[0].metrics]
    tested = any(system.metrics[lead].p is not None for system in systems)
    rows = [["system", _TITLES[lead], "95% interval", *["p"] * tested, *(_TITLES[name] for name in others)]]
    for place, system in enumerate(systems):
        first = system.metrics[lead]
        rows.append(
            [
                system.name if place < len(report.systems) else f"floor: {system.name}",
                _value(lead, first),
                f"{first.low:.2f} to {first.high:.2f}",
                *["" if first.p is None else f"{first.p:.3f}"] * tested,
                *(_value(name, system.metrics[name]) for name in others),
            ]
        )
    return rows


def report_text(report: Report) -> list[str]:
    rows = _rows(report)
    note = ["p is a paired bootstrap test against the first system."] * ("p" in rows[0])
    return [*aligned(rows, right=range(1, len(rows[0]))), "", *note, report.signature]


def report_markdown(report: Report) -> list[str]:
    return [*markdown_table(_rows(report)), "", f"`{report.signature}`"]


def report_latex(report: Report) -> list[str]:
    header, *rows = _rows(report)
    own = len(report.systems)
    return latex_table([header], rows[:own], rows[own:], comments=[report.signature])


def rated_lines(rated: Rated, format: str) -> list[str]:
    rows = [["system", "Gram", "95% interval", "p", "Logic", "95% interval", "p"]]
    for system in rated.systems:
        rows.append([system.name])
        for score in system.metrics.values():
            p = "" if score.p is None else f"{score.p:.3f}"
            rows[-1] += [f"{score.value:.2f}", f"{score.low:.2f} to {score.high:.2f}", p]
    alphas = (f"{name} {'none' if alpha is None else round(alpha, 2)}" for name, alpha in rated.agreement.items())
    notes = [
        f"{rated.count} stories, {rated.raters} raters. p is a paired bootstrap test against the first system.",
        f"Agreement, as Krippendorff's ordinal alpha: {', '.join(alphas)}.",
    ]
    if format == "latex":
        return latex_table(rows[:1], rows[1:], comments=notes)
    return markdown_table(rows, notes) if format == "markdown" else [*aligned(rows, right=range(1, 7)), "", *notes]
