"""A rater's sheet: written empty, and read back filled in."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from storyend.errors import StoryEndError
from storyend.files.cells import without_controls
from storyend.files.columns import Header
from storyend.files.rows import cell_text
from storyend.files.tables import find_table
from storyend.rating.key import QUESTIONS, Key, SheetRow
from storyend.storage.opening import FileName, Source

Ratings = dict[str, tuple[int, ...]]  # by an item's code, the rating for each of `QUESTIONS`

_INSTRUCTIONS_TITLE = "How to rate"
_INSTRUCTIONS = (
    "The sheet Ratings has short stories, each with several endings. Rate every ending twice, with 1, 2 or 3.",
    "grammar: is the ending fluent, natural English, taken by itself? 1 bad, 2 okay, 3 good.",
    "logic: is it a reasonable ending for this story, and does it agree with what came before? 1 bad, 2 okay, 3 good.",
    "Keep the two apart: a clumsy sentence may be the right ending, and a perfect one the wrong ending.",
    "The endings come in random order. Rate each by itself; several may earn the same number.",
    "Fill in every row, work alone, and leave the column item as it is. Save as xlsx or CSV, and send it back.",
)
_COLUMN_WIDTHS = {"item": 13, "story": 70, "ending": 45, "grammar": 10, "logic": 10}
_REQUIRED_COLUMNS = ("item", *QUESTIONS)
_SCALE = (1, 2, 3)
_MAX_LISTED_PROBLEMS = 5


def write_sheet(path: Path, rows: Sequence[SheetRow]) -> None:
    """Writes a workbook to `path`, with the instructions and with `rows` to rate."""
    from xlsxwriter import Workbook

    with Workbook(str(path)) as book:
        bold = book.add_format({"bold": True})
        wrapped = book.add_format({"text_wrap": True, "valign": "top"})
        to_fill = book.add_format({"bg_color": "#FFF6D6", "border": 1, "border_color": "#D9D9D9", "align": "center"})

        instructions = book.add_worksheet("Instructions")
        instructions.set_column(0, 0, 110)
        instructions.write_string(0, 0, _INSTRUCTIONS_TITLE, bold)
        for row_index, text in enumerate(_INSTRUCTIONS, start=1):
            instructions.write_string(row_index, 0, text, wrapped)

        sheet = book.add_worksheet("Ratings")
        sheet.write_row(0, 0, list(_COLUMN_WIDTHS), bold)
        for column, width in enumerate(_COLUMN_WIDTHS.values()):
            sheet.set_column(column, column, width)
        sheet.freeze_panes(1, 0)
        first_question = len(SheetRow._fields)
        last_question = first_question + len(QUESTIONS) - 1
        for row_index, row in enumerate(rows, start=1):
            for column, text in enumerate(row):
                sheet.write_string(row_index, column, without_controls(text), wrapped)
            sheet.write_row(row_index, first_question, [None] * len(QUESTIONS), to_fill)
        rule = {"validate": "list", "source": list(_SCALE), "error_message": "Give 1 (bad), 2 (okay) or 3 (good)."}
        sheet.data_validation(1, first_question, len(rows), last_question, rule)


def read_sheets(files: Sequence[FileName], key: Key) -> Ratings:
    """The ratings in `files`, which are filled sheets that were made with `key`.

    A row is identified by its code, so a rater may have sorted the rows, added columns, or saved the sheet as CSV.
    """
    ratings: Ratings = {}
    problems: list[str] = []
    for file in files:
        problems += _read_sheet(Source(file), key, ratings)
    if problems:
        message = "; ".join(problems[:_MAX_LISTED_PROBLEMS])
        if len(problems) > _MAX_LISTED_PROBLEMS:
            message += f"; and {len(problems) - _MAX_LISTED_PROBLEMS} more"
        raise StoryEndError(f"{message}. Each row needs a 1, 2 or 3 for grammar and for logic.")
    return ratings


def _read_sheet(source: Source, key: Key, ratings: Ratings) -> list[str]:
    """Adds the sheet's ratings to `ratings`, and returns a message for each bad cell and each missing row."""
    table = find_table(source, _has_required_columns)
    if table is None or not _has_required_columns(table.columns):
        raise StoryEndError(f"{source.name} lacks the columns item, grammar and logic. Save the sheet named Ratings.")
    header = Header(table.columns)
    columns = [header.find(name) or "" for name in _REQUIRED_COLUMNS]

    problems = []
    raters = set()
    for row in table.rows():
        location = f"{source.name}, row {row.number}"
        code, *answers = (cell_text(row.cells.get(column)) for column in columns)
        if row.fault:
            raise StoryEndError(f"{location}: {row.fault}")
        if code in ratings:
            raise StoryEndError(f"{location}: the item {code[:30]!r} was rated already. Name each sheet once.")
        if code not in key.items:
            raise StoryEndError(f"{location}: the item {code[:30]!r} is not in the key. Name this sheet's key.")
        raters.add(key.items[code].rater)
        ratings[code] = tuple(_parse_rating(answer) for answer in answers)
        for question, answer, rating in zip(QUESTIONS, answers, ratings[code], strict=True):
            if not answer:
                problems.append(f"{location}: {question} is empty")
            elif rating not in _SCALE:
                problems.append(f"{location}: {question} is out of range, {answer[:20]!r}")
    if not raters:
        raise StoryEndError(f"{source.name} has no rows under its header. Name a filled sheet.")

    for code, item in key.items.items():
        if item.rater in raters and code not in ratings:
            problems.append(f"{source.name}: the row of item {code} is missing")
    return problems


def _has_required_columns(names: Sequence[str]) -> bool:
    header = Header(names)
    return all(header.find(name) for name in _REQUIRED_COLUMNS)


def _parse_rating(answer: str) -> int:
    """1, 2 or 3, which a spreadsheet may have saved as `2.0` or `2,00`. Anything else gives 0."""
    try:
        number = float(answer.replace(",", "."))
    except ValueError:
        return 0
    return int(number) if number in _SCALE else 0
