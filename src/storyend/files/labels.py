"""Reads the label that names the right ending, which some files count from 0."""

from __future__ import annotations

from storyend.errors import StoryEndError
from storyend.files.columns import Columns
from storyend.files.printed_lists import parse_printed_list
from storyend.files.rows import Table, cell_text, column_key, is_blank, shortened
from storyend.records import Cells


def first_label(table: Table, columns: Columns) -> int:
    """0 or 1: the label of a row's first ending.

    A 0 is out of range if the labels count from 1, and the number of endings is if they count from 0. The commoner
    of the two decides, so that one slip does not shift a whole file.
    """
    labelled = zeros = highest = 0
    is_listed = False
    for row in table.rows():
        label = _label_text(row.cells, columns)
        first_cell = parse_printed_list(row.cells.get(columns.candidates[0]))
        if isinstance(first_cell, list) and len(columns.candidates) == 1:
            is_listed = True
            endings = first_cell
        else:
            endings = [name for name in columns.candidates if not is_blank(row.cells.get(name))]
        if label:
            labelled += 1
        if label == "0":
            zeros += 1
        elif label == str(len(endings)):
            highest += 1

    if column_key(columns.candidates[0]).endswith("0"):
        return 0 if zeros >= highest else 1
    # One row is too little to overrule columns that are numbered from 1.
    has_evidence = is_listed or labelled > 1
    return 0 if zeros > highest and has_evidence else 1


def read_label(cells: Cells, columns: Columns, candidate_count: int) -> int | None:
    """The right ending's number, from 1."""
    label = _label_text(cells, columns)
    if not label:
        return None
    last_label = columns.first_label + candidate_count - 1
    if label not in map(str, range(columns.first_label, last_label + 1)):
        raise StoryEndError(
            f"{columns.label} is {shortened(label)}, which is out of range. "
            f"Give the right ending's number, from {columns.first_label} to {last_label}."
        )
    return int(label) - columns.first_label + 1


def _label_text(cells: Cells, columns: Columns) -> str:
    if columns.label is None:
        return ""
    return cell_text(cells.get(columns.label)).removesuffix(".0")
