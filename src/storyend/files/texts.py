"""Running text as a table with a column `story`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import mode

from storyend import limits
from storyend.errors import StoryEndError
from storyend.files.documents import Document
from storyend.files.headers import SAMPLE_ROWS
from storyend.files.rows import Row, Table, is_prose, shortened
from storyend.files.text_layouts import passages
from storyend.storage.opening import Source
from storyend.wording import count_of

_FIELD_SEPARATOR = re.compile(r"\t|\|\|\|")
_LIST_MARK = re.compile(r"((?:[Ss]tory )?\d{1,6}[.):]|[-*•]) +")


def text_table(document: Document, layout: str, *, guess_titles: bool = True) -> Table:
    """Titles, and fields beside the story such as an id or a score, get columns of their own."""
    sample = [story.text for story in islice(passages(document, layout, guess_titles=guess_titles), SAMPLE_ROWS)]
    field_count, other_fields = find_other_fields(sample)
    field_columns = {index: f"field_{index + 1}" for index in other_fields}
    headings = [line for line in document.lines(guess_titles=guess_titles) if line.kind in ("heading", "title")]

    def rows() -> Iterator[Row]:
        for story in passages(document, layout, guess_titles=guess_titles):
            cells = {"title": story.title} if headings else {}
            text = story.text
            fields = _fields(text) if other_fields else []
            if len(fields) == field_count:
                cells |= {column: fields[index] for index, column in field_columns.items()}
                text = " ".join(field for index, field in enumerate(fields) if index not in field_columns)
            yield Row(story.lines[0].number, cells | {"story": text})

    skipped = list(document.skipped)
    warnings = []
    if headings:
        skipped.append(count_of(len(headings), "heading"))
    if guessed := [line for line in headings if line.kind == "title"]:
        warnings.append(
            f"{count_of(len(guessed), 'short line')} without a full stop, such as {shortened(guessed[0].text)!r} "
            f"({document.unit} {guessed[0].number}), set apart as titles. --layout lines reads them as stories"
        )
    if other_fields:
        example = next(fields for fields in map(_fields, sample) if len(fields) == field_count)
        examples = " and ".join(repr(shortened(example[index])) for index in other_fields[:5])
        warnings.append(f"fields that are not sentences, such as {examples}, set apart from each story")
    title_column = ["title"] if headings else []
    columns = [*title_column, *field_columns.values(), "story"]
    return Table(columns, rows, document.unit, place=document.place, skipped=skipped, warnings=warnings)


def find_other_fields(sample: Sequence[str]) -> tuple[int, list[int]]:
    """How many fields the lines of `sample` have, and which of them are no part of the story."""
    split_lines = [_fields(text) for text in sample] or [[""]]
    field_count = mode(map(len, split_lines))
    even_lines = [fields for fields in split_lines if len(fields) == field_count]
    other_fields = []
    for index, column in enumerate(zip(*even_lines, strict=True)):
        if 3 * sum(map(is_prose, column)) < len(column):
            other_fields.append(index)
    if len(other_fields) == field_count or 2 * len(even_lines) <= len(split_lines):
        return field_count, []
    return field_count, other_fields


def _fields(text: str) -> list[str]:
    """The parts of a line between tabs or `|||`. The number or bullet of a list's item is one too."""
    if list_mark := _LIST_MARK.match(text):
        text = f"{list_mark[1]}\t{text[list_mark.end() :]}"
    return [field.strip() for field in _FIELD_SEPARATOR.split(text)]


def whole_text(source: Source) -> str:
    """A file that is one story."""
    enough = 2 * limits.STORY_CHARACTERS
    text = source.head(enough)
    if len(text) == enough or len(text.strip()) > limits.STORY_CHARACTERS:
        raise StoryEndError(
            f"{source.name} is past the limit of {limits.STORY_CHARACTERS:,} characters for a story. Shorten it."
        )
    return text.strip()
