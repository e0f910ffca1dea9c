"""Tells which column of a table holds a system's outputs, rather than the stories or the references."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence

from storyend.errors import StoryEndError
from storyend.files.columns import IDS, Header
from storyend.files.output_cells import ending_text
from storyend.files.rows import Row, Table, cell_text, column_key, is_prose
from storyend.files.tables import shown_columns
from storyend.records import NLI_LABELS, Story
from storyend.text.cleaning import letters_and_digits

log = logging.getLogger(__name__)

ROW_NUMBERS = ("", "unnamed0", "index", "idx", "docid")
_PREDICTIONS = ("prediction", "predictions", "predicted", "pred", "preds", "modeloutput", "filteredresps")
_GENERATIONS = ("generatedtext", "generated", "generation", "generations", "hypothesis", "hyp")
# Data sets give these names to their references too.
_ENDINGS_OR_GOLD = ("endings", "output", "outputs", "completion", "response", "ending", "text")
_ENDINGS = ("generatedending", "endings", "output", *_PREDICTIONS, *_GENERATIONS, *_ENDINGS_OR_GOLD[2:])
_CHOICES = ("choice", "output", *_PREDICTIONS, "predictedlabel", "answer", "label", "answerrightending")
_NEVER_OUTPUTS = re.compile(r"(gold|ref|target|label|prompt|input|context|source|story|sentence|warning|error).*")
_SAMPLE_ROWS = 200


def could_head_outputs(names: Sequence[str], *, choices: bool, column: str | None) -> bool:
    keys = set(map(column_key, names))
    if column is not None and column_key(column) in keys:
        return True
    return bool(keys.intersection(_CHOICES if choices else _ENDINGS) or (keys.intersection(IDS) and len(keys) > 1))


def output_column(name: str, table: Table, rows: Sequence[Row], stories: Sequence[Story], *, choices: bool) -> str:
    """The column to score in the file called `name`. `stories` are the data's, as far as they are known."""
    header = Header(table.columns)
    # Written twice over, a table has the newer outputs in `generated_ending_new`.
    saved_key = "choice" if choices else "generatedending"
    saved = [column for column in table.columns if re.fullmatch(rf"{saved_key}(new)*", column_key(column))]
    if saved:
        return header.require("--output-column", saved[-1])

    unknown = [column for column in table.columns if column_key(column) not in (*IDS, *ROW_NUMBERS)]
    known = list(filter(None, map(header.find, _CHOICES if choices else _ENDINGS)))
    # A JSON list of outputs has the one column `story`. Beside ids, that name means what it says.
    if len(unknown) == 1 and (len(table.columns) == 1 or column_key(unknown[0]) != "story") and not known:
        return unknown[0]
    unknown = [column for column in unknown if column not in known and not _NEVER_OUTPUTS.match(column_key(column))]

    sample = rows[:_SAMPLE_ROWS]
    if choices:
        unknown = [column for column in unknown if _holds_choices(sample, column)]
        rivals = [*known, *unknown] if known and column_key(known[0]) in _CHOICES[-3:] else known[:1]
    else:
        data_texts = _data_texts(stories)
        copied = [column for column in (*known, *unknown) if _repeats_data(sample, column, data_texts)]
        written = [column for column in known if column not in copied or column_key(column) not in _ENDINGS_OR_GOLD]
        unknown = [column for column in unknown if column not in copied and _holds_prose(sample, column)]
        rivals = [column for column in (*written, *unknown) if column not in copied]
        if known and not (written or unknown):
            log.warning("%s: the column %s repeats the data. Is it what the system wrote?", name, known[0])
        else:
            known = written

    if not known and len(unknown) != 1:
        count = "several columns that may be" if unknown else "no column of"
        raise StoryEndError(f"{name} has {count} outputs among: {shown_columns(table)}. Pass --output-column NAME.")
    column = (known or unknown)[0]
    if others := [rival for rival in rivals if rival != column]:
        log.warning("%s: the column %s is scored, not %s. To choose, pass --output-column.", name, column, others[0])
    return column


def _data_texts(stories: Sequence[Story]) -> set[str]:
    texts: set[str] = set()
    for story in stories:
        texts.update(map(letters_and_digits, (str(story), *story.references)))
    return texts - {""}


def _texts(rows: Sequence[Row], column: str) -> list[str]:
    """A column's filled cells, or none if it holds anything but text."""
    try:
        texts = [ending_text(row.cells.get(column)) for row in rows]
    except StoryEndError:
        return []
    return list(filter(None, texts))


def _repeats_data(rows: Sequence[Row], column: str, data_texts: set[str]) -> bool:
    """Whether most of a column's cells are the data's own stories or references."""
    texts = _texts(rows, column)
    repeated = [text for text in texts if letters_and_digits(text) in data_texts]
    return len(repeated) > len(texts) / 2


def _holds_prose(rows: Sequence[Row], column: str) -> bool:
    texts = _texts(rows, column)
    return sum(map(is_prose, texts)) > len(texts) / 4


def _holds_choices(rows: Sequence[Row], column: str) -> bool:
    values = [cell_text(row.cells.get(column)).lower() for row in rows]
    return all(re.fullmatch(r"\d", value) or value in NLI_LABELS for value in values)
