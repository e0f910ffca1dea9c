"""Reads outputs from a file without a header: one a line, with or without a number or id in front, or fairseq's log."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from storyend.files.cells import unquoted
from storyend.storage.opening import Source

_FAIRSEQ_LINE = re.compile(r"([HD])-(\d+)\t[^\t]*\t?(.*)")
_KEYED_LINE = re.compile(r'"?([^\s,;|"]+?)"?(?: *[,;\t|]|[.):](?= |$)|$) *(.*)')


class Lines(NamedTuple):
    """`keys` are the outputs' ids or positions, where the file has them. `place` says how it was read."""

    outputs: list[str]
    keys: list[str] | None
    place: str


def read_lines(source: Source, ids: Sequence[str | None]) -> Lines:
    """`ids` are those of the data's rows."""
    lines = _without_blank_tail([line.strip() for line in source.lines()], len(ids))
    if hypotheses := _fairseq_hypotheses(lines):
        positions = sorted(hypotheses)
        return Lines([hypotheses[position] for position in positions], None, "the hypotheses of a fairseq log")
    if len(lines) > len(ids):
        # A carriage return ends a line only in files from old Macs. Models write them inside an ending.
        unbroken = [line.strip().replace("\r", " ") for line in source.lines(newline="\n")]
        unbroken = _without_blank_tail(unbroken, len(ids))
        if len(unbroken) == len(ids):
            lines = unbroken
    if keyed := _keyed_lines(lines, ids):
        return keyed
    if source.suffix in (".csv", ".tsv"):
        lines = [unquoted(line) for line in lines]
    return Lines(lines, None, "one a line")


def _without_blank_tail(lines: list[str], keep: int) -> list[str]:
    while len(lines) > keep and not lines[-1]:
        lines.pop()
    return lines


def _fairseq_hypotheses(lines: Sequence[str]) -> dict[int, str]:
    """The best hypothesis by the story's position: its detokenised `D` line if there is one, else its `H` line."""
    by_kind: dict[str, dict[int, str]] = {"H": {}, "D": {}}
    for match in filter(None, map(_FAIRSEQ_LINE.fullmatch, lines)):
        by_kind[match[1]].setdefault(int(match[2]), match[3])
    return by_kind["H"] | by_kind["D"]


def _keyed_lines(lines: Sequence[str], ids: Sequence[str | None]) -> Lines | None:
    """The outputs of lines that all start with one of the data's ids, or with a row number."""
    filled_lines = [line for line in lines if line]
    matches = list(filter(None, map(_KEYED_LINE.fullmatch, filled_lines)))
    if len(matches) < max(len(filled_lines), 2):
        return None
    keys = [match[1] for match in matches]
    outputs = [unquoted(match[2]) for match in matches]
    if not any(outputs):
        return None
    if set(keys).issuperset(filter(None, ids)):
        return Lines(outputs, keys, "each after its id")
    if counts_rows(keys):
        by_number = sorted(zip(map(int, keys), outputs, strict=True))
        return Lines([output for _, output in by_number], None, "each after its row number")
    return None


def counts_rows(keys: Sequence[str]) -> bool:
    """Whether `keys` are 0, 1, 2 and so on, or 1, 2, 3, in any order."""
    return any(set(keys) == set(map(str, range(first, first + len(keys)))) for first in (0, 1))
