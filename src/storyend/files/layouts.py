"""Opens a file as a table, and finds out which of its columns hold what."""

from __future__ import annotations

import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from storyend.errors import StoryEndError
from storyend.files import parallel
from storyend.files.columns import Columns, could_be_header, recognise
from storyend.files.documents import open_document
from storyend.files.labels import first_label
from storyend.files.office import is_office_file
from storyend.files.options import TEXT_LAYOUTS, ReadOptions
from storyend.files.rows import Table
from storyend.files.tables import find_table, prose_columns, shown_columns
from storyend.files.text_layouts import guess_layout
from storyend.files.texts import text_table
from storyend.files.treebank import is_treebank, treebank_table
from storyend.storage.opening import Source


class NoStoryColumn(StoryEndError):
    """A table has no column of stories."""


class Opened(NamedTuple):
    """`endings_file` is a second file that the table's endings come from."""

    table: Table
    columns: Columns
    endings_file: Path | None = None


def open_table(source: Source, options: ReadOptions, *, stories_only: bool) -> Opened:
    """With `stories_only`, endings and labels are not needed, and their faults are no error."""
    is_plain_file = not is_office_file(source)
    if options.layout == "conllu" or (options.layout is None and is_plain_file and is_treebank(source)):
        return Opened(treebank_table(source), Columns("conllu"))
    if options.layout in ("guan", *TEXT_LAYOUTS):
        return _open_text(source, options, stories_only)

    table = find_table(source, partial(could_be_header, options=options), options.sheet)
    if table is not None:
        return Opened(table, _columns_of(table, source.name, options, stories_only))
    if options.layout or options.story_columns or options.ending_column or options.id_column:
        raise StoryEndError(f"{source.name} has no header with the columns asked for. Pass --layout lines for text.")
    return _open_text(source, options, stories_only)


def _open_text(source: Source, options: ReadOptions, stories_only: bool) -> Opened:
    endings_file = parallel.endings_file(source.path)
    layout: str | None = options.layout
    if layout is None and not is_office_file(source) and parallel.is_guan(source):
        layout = "guan"
    elif layout is None and (endings_file or parallel.partner_suffix(source)):
        layout = "lines"

    if layout == "guan":
        table = parallel.guan_table(source)
    else:
        document = open_document(source, options.sheet)
        guess_titles = layout != "lines"
        layout = layout or guess_layout(document)
        table = text_table(document, layout, guess_titles=guess_titles)

    reads_endings = layout == "guan" or (layout == "lines" and not stories_only)
    if endings_file is None or not reads_endings:
        return Opened(table, Columns(layout, ["story"]))
    table = parallel.with_endings(table, source.name, Source(endings_file, options.encoding))
    return Opened(table, Columns(layout, ["story"], ending="ending"), endings_file)


def _columns_of(table: Table, name: str, options: ReadOptions, stories_only: bool) -> Columns:
    if not table.columns:
        raise StoryEndError(f"{name} is empty. Name a file with something in it.")
    if not could_be_header(table.columns, options):
        wanted = f"named {options.story_columns[0]}" if options.story_columns else "of stories"
        place = f", {table.place}," if table.place else ""
        likeliest = next(iter(prose_columns(table)), "NAME")
        suggestion = shlex.quote(likeliest) if len(likeliest) <= 80 else "NAME"
        for_no_header = ", or --layout lines if it has no header" if table.origin else ""
        raise NoStoryColumn(
            f"{name}{place} has no column {wanted}; its columns are: {shown_columns(table)}. "
            f"Pass --story-column {suggestion}{for_no_header}."
        )
    try:
        columns = recognise(table.columns, options, stories_only=stories_only)
    except StoryEndError as error:
        raise StoryEndError(f"{name}: {error}") from error
    if columns.story and not options.story_columns:
        _refuse_column_of_titles(table, name, columns)
    if columns.candidates and columns.label:
        return replace(columns, first_label=first_label(table, columns))
    return columns


def _refuse_column_of_titles(table: Table, name: str, columns: Columns) -> None:
    """A column named Story may hold each story's title or number, with the text in another."""
    (story_column,) = columns.story
    with_prose = prose_columns(table)
    unread = [column for column in with_prose if column not in columns.texts]
    if unread and story_column not in with_prose:
        raise StoryEndError(
            f"{name}: the column {story_column} holds no sentences, but {unread[0]} does. "
            f"Pass --story-column {shlex.quote(unread[0])}, or --story-column {shlex.quote(story_column)}."
        )
