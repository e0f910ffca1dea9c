"""Rows of text as a Markdown or LaTeX table. Every cell is escaped, so that it stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from storyend.render.terminal import visible

Rows = Sequence[Sequence[str]]

_MARKDOWN_SPECIAL = re.compile(r"([\\`*_\[\]<>|&~$])")
_LATEX_ESCAPES = str.maketrans(
    {
        "&": r"\&",
        "%": r"\%",
        "$": r"\$",
        "#": r"\#",
        "_": r"\_",
        "{": r"\{",
        "}": r"\}",
        "*": "{*}",
        "[": "{[}",
        "]": "{]}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


def markdown_table(rows: Rows, notes: Sequence[str] = (), *, left: int = 1) -> list[str]:
    """The lines of a table whose first row is the header, with `notes` as a list under it.

    The first `left` columns are left-aligned, and the others right-aligned.
    """
    header, *body = rows
    alignments = ["---" if column < left else "--:" for column in range(len(header))]
    lines = [_markdown_row(map(_escape_markdown, header)), _markdown_row(alignments)]
    lines += [_markdown_row(map(_escape_markdown, row)) for row in body]
    if notes:
        lines.append("")
        lines += [f"- {_escape_markdown(note)}" for note in notes]
    return lines


def latex_table(header: Rows, *sections: Rows, comments: Sequence[str] = (), left: int = 1) -> list[str]:
    """The lines of a `tabular`, with `comments` above it, and a rule after `header` and after each section.

    The first `left` columns are left-aligned, and the others right-aligned.
    """
    alignments = "l" * left + "r" * (len(header[0]) - left)
    lines = [f"% {visible(comment)}" for comment in comments]
    lines += [rf"\begin{{tabular}}{{{alignments}}}", r"\hline"]
    for section in (header, *sections):
        if section:
            lines += [_latex_row(row) for row in section]
            lines.append(r"\hline")
    return [*lines, r"\end{tabular}"]


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\1", visible(text))


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _latex_row(cells: Iterable[str]) -> str:
    escaped = [visible(cell).translate(_LATEX_ESCAPES) for cell in cells]
    return " & ".join(escaped) + r" \\"
