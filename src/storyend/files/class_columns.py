"""Guesses which of a class's columns hold the endings and the names, for `review` and for the page."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from storyend.files.headers import ENDING_HEADER, NAME_HEADER
from storyend.files.rows import Table, cell_text, column_key, is_prose

Texts = Mapping[str, Sequence[str]]  # each column's cells

ENDING_WORD = re.compile(r"\bending\b", re.IGNORECASE)
_NAME_WORD = re.compile("name|pupil|student", re.IGNORECASE)


def texts_by_column(table: Table) -> Texts:
    rows = list(table.rows())
    return {column: [cell_text(row.cells.get(column)) for row in rows] for column in table.columns}


def likeliest_endings(texts: Texts) -> str:
    """The column that is named so, or else the first one of prose: a teacher's remarks come after the endings."""
    named = [column for column in texts if ENDING_HEADER.fullmatch(column_key(column))]
    if named:
        return max(named, key=lambda column: "ending" in column_key(column))
    # Different texts are counted, since a column may repeat the story in every row.
    counts = {column: len(set(filter(is_prose, cells))) for column, cells in texts.items()}
    most = max(counts.values())
    for column, count in counts.items():
        if ENDING_WORD.search(column) and (count or not most):
            return column
    if not most:
        after_names = list(texts)[1:] or list(texts)
        return max(after_names, key=lambda column: sum(len(text.split()) for text in texts[column]))
    candidates = [column for column, count in counts.items() if 2 * count > most]
    return next((column for column in candidates if not holds_names(texts[column])), candidates[0])


def likeliest_names(texts: Texts, ending_column: str) -> list[str]:
    """The columns that together say whose each ending is, such as a first and a last name."""
    columns = list(texts)
    others = [column for column in columns if column != ending_column]
    before = columns[: columns.index(ending_column)]
    with_names = [column for column in others if holds_names(texts[column])]
    guesses = (
        [column for column in others if NAME_HEADER.fullmatch(column_key(column))],
        [column for column in with_names if _NAME_WORD.search(column)][:1],
        [column for column in before if column in with_names],
        before[:1],
        with_names[:1],
        [column for column in others if column_key(column) == "id"][:1],
    )
    return next(filter(None, guesses), [])


def holds_names(cells: Sequence[str]) -> bool:
    """Whether at least half of the filled cells begin with a letter and are no sentence. `Ann B.` is a name."""
    filled = [text for text in cells if text]
    names = [text for text in filled if text[0].isalpha() and not is_prose(re.sub(r"\b\w\.$", "", text))]
    return bool(names) and 2 * len(names) >= len(filled)
