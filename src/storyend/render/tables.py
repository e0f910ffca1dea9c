"""Rows of text as a Markdown or LaTeX table, in which every cell stays text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from storyend.render.terminal import visible

Rows = Sequence[Sequence[str]]
_LATEX = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "]": "{]}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"},
    }
)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", visible(text))


def markdown_table(rows: Rows, notes: Sequence[str] = (), *, left: int = 1) -> list[str]:
    """The first row is the header. Columns past the first `left` are set to the right."""
    header, *body = (list(map(_markdown, row)) for row in rows)
    rule = ["---" if column < left else "--:" for column in range(len(header))]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
    return [*lines, *[""] * bool(notes), *(f"- {_markdown(note)}" for note in notes)]


def latex_table(*parts: Rows, comments: Sequence[str] = (), left: int = 1) -> list[str]:
    """The first part is the header. A rule follows each part."""
    lines = [f"% {visible(comment)}" for comment in comments]
    lines += [rf"\begin{{tabular}}{{{'l' * left}{'r' * (len(parts[0][0]) - left)}}}", r"\hline"]
    for part in filter(None, parts):
        lines += [*(" & ".join(visible(cell).translate(_LATEX) for cell in row) + r" \\" for row in part), r"\hline"]
    return [*lines, r"\end{tabular}"]
