"""A report as a table, in text, Markdown or LaTeX."""

from __future__ import annotations

import re
from collections.abc import Callable

from storyend.records import Report, Score
from storyend.render.terminal import aligned, visible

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
_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "]": "{]}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
}


def _value(name: str, score: Score) -> str:
    return f"{score.value:.{1 if name.startswith('distinct') else 2}f}"


def _rows(report: Report, escape: Callable[[str], str]) -> list[list[str]]:
    systems = [*report.systems, *report.floors]
    lead, *others = [name for name in _TITLES if name in systems[0].metrics]
    tested = any(system.metrics[lead].p is not None for system in systems)
    rows = [["system", _TITLES[lead], escape("95% interval"), *["p"] * tested, *(_TITLES[name] for name in others)]]
    for place, system in enumerate(systems):
        first = system.metrics[lead]
        rows.append(
            [
                escape(visible(system.name if place < len(report.systems) else f"floor: {system.name}")),
                _value(lead, first),
                f"{first.low:.2f} to {first.high:.2f}",
                *["" if first.p is None else f"{first.p:.3f}"] * tested,
                *(_value(name, system.metrics[name]) for name in others),
            ]
        )
    return rows


def report_text(report: Report) -> list[str]:
    rows = _rows(report, str)
    note = ["p is a paired bootstrap test against the first system."] * ("p" in rows[0])
    return [*aligned(rows, right=range(1, len(rows[0]))), "", *note, report.signature]


def report_markdown(report: Report) -> list[str]:
    header, *rows = _rows(report, lambda text: re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text))
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---", *["--:"] * (len(header) - 1)], *rows)]
    return [*lines, "", f"`{report.signature}`"]


def report_latex(report: Report) -> list[str]:
    header, *rows = (
        " & ".join(row) + r" \\" for row in _rows(report, lambda text: text.translate(str.maketrans(_LATEX)))
    )
    parts = [[header], rows[: len(report.systems)], rows[len(report.systems) :]]
    body = [line for part in parts if part for line in (*part, r"\hline")]
    return [
        f"% {report.signature}",
        rf"\begin{{tabular}}{{l{'r' * header.count('&')}}}",
        r"\hline",
        *body,
        r"\end{tabular}",
    ]
