"""What the reader makes of a file or a paste, before any model sees it."""

from __future__ import annotations

import asyncio
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from storyend import limits
from storyend.errors import StoryEndError
from storyend.files.class_list import read_class_list
from storyend.files.columns import could_be_header
from storyend.files.options import TEXT_LAYOUTS, ReadOptions
from storyend.files.reading import Reading
from storyend.files.rows import Table, cell_text, is_prose, shortened
from storyend.files.tables import find_table, prose_columns
from storyend.files.workbook import Workbook, is_workbook, sheet_names
from storyend.records import BadRow, Story
from storyend.storage.opening import Source, TemporaryInput
from storyend.web.guards import Answer
from storyend.web.preview_schemas import Preview, PreviewQuery, PreviewRow
from storyend.web.routes import FILE_BODY, PROBLEMS
from storyend.web.uploads import checked_name, without_place

_SAMPLE_ROWS = 5
_SAMPLE_CHARACTERS = 120


def preview_routes() -> APIRouter:
    router = APIRouter(prefix="/api", responses=PROBLEMS)

    @router.post("/preview", response_model=Preview, openapi_extra=FILE_BODY)
    async def preview(query: Annotated[PreviewQuery, Query()], request: Request) -> Response:
        """The sheets, columns and rows of a file, which is the body. Nothing is kept."""
        name = checked_name(query.name)
        file = TemporaryInput(name, Path(name).suffix.lower())
        Path(file).write_bytes(await request.body())
        return Answer(asdict(await asyncio.to_thread(preview_of, file, query)))

    return router


def preview_of(file: TemporaryInput, query: PreviewQuery) -> Preview:
    """A file that cannot be read as it is still shows its sheets and columns, beside the `error`."""
    preview = Preview()
    try:
        source = Source(file)
        if is_workbook(source):
            preview.sheets = sheet_names(source)
        if query.holds == "endings":
            _add_endings(preview, source, query)
        else:
            _add_stories(preview, file, query)
    except StoryEndError as error:
        preview.error = str(error)
    except Exception:  # the readers of other formats raise errors of their own on a damaged file
        preview.error = f"{file.name} could not be read. Save it again."
    return preview


def _add_endings(preview: Preview, source: Source, query: PreviewQuery) -> None:
    read = partial(
        read_class_list, source, header=query.header, ending_column=query.ending_column, name_column=query.name_column
    )
    preview.sheet = query.sheet
    try:
        class_list = read(sheet=query.sheet)
    except StoryEndError:
        if query.sheet or not preview.sheets:
            raise
        class_list = read(sheet=_likeliest_sheet(source))
    _add_table(preview, class_list.table)
    preview.header = class_list.has_header
    preview.text_columns = [class_list.ending_column]
    preview.name_columns = list(class_list.name_columns)
    pupils = list(class_list.pupils())
    preview.total = len(pupils)
    preview.rows = [PreviewRow(*pupil) for pupil in pupils[: limits.BATCH_STORIES]]


def _add_stories(preview: Preview, file: TemporaryInput, query: PreviewQuery) -> None:
    options = ReadOptions(sheet=query.sheet, story_column=query.story_column, layout=query.layout, skip_bad=True)
    try:
        reading = Reading(file, options, stories_only=True)
    except StoryEndError:
        options = _guessed(preview, Source(file), options)
        reading = Reading(file, options, stories_only=True)
    reading.require_stories()
    _add_table(preview, reading.table)
    preview.header = reading.layout not in TEXT_LAYOUTS
    preview.layout = reading.layout
    preview.text_columns = [*reading.columns.story, *reading.columns.sentences]
    preview.options = options.model_dump(include={"sheet", "story_column", "layout"}, exclude_none=True)
    records = islice(reading.records(announce=False), limits.BATCH_STORIES)
    for record, row in zip(records, reading.table.rows(), strict=False):
        preview.rows.append(_story_row(reading, row.number, record))
    preview.total = sum(1 for _ in reading.table.rows())
    preview.warnings = reading.warnings()


def _story_row(reading: Reading, number: int, record: Story | BadRow) -> PreviewRow:
    if isinstance(record, BadRow):
        return PreviewRow(number, "", "", without_place(record.error, reading, number))
    ending = record.ending
    if record.label is not None:
        ending = record.candidates[record.label - 1]
    return PreviewRow(number, "", str(record), None, ending)


def _guessed(preview: Preview, source: Source, options: ReadOptions) -> ReadOptions:
    """Fills in the sheet and the column that the command would ask for. The user sees them, and can change them."""
    if preview.sheets and options.sheet is None:
        options = options.model_copy(update={"sheet": _likeliest_sheet(source)})
    table = find_table(source, partial(could_be_header, options=options), options.sheet)
    if table is None:
        return options
    _add_table(preview, table)
    with_prose = prose_columns(table)
    if options.story_column or options.layout or not with_prose:
        return options
    if is_prose(with_prose[0]) and not with_prose[0].endswith("?"):  # no header, but the first story
        return options.model_copy(update={"layout": "lines"})
    return options.model_copy(update={"story_column": with_prose[0]})


def _likeliest_sheet(source: Source) -> str:
    return Workbook(source, None).sheet_with_most_prose()


def _add_table(preview: Preview, table: Table) -> None:
    if preview.sheets:
        preview.sheet = table.place.removeprefix("sheet ") or preview.sheet
    preview.columns = list(table.columns)
    preview.unit = table.unit
    preview.left_out = list(table.skipped)
    preview.warnings = list(table.warnings)
    preview.sample = []
    for row in islice(table.rows(), _SAMPLE_ROWS):
        texts = [cell_text(row.cells.get(column)) for column in table.columns]
        preview.sample.append([shortened(text, _SAMPLE_CHARACTERS) for text in texts])
