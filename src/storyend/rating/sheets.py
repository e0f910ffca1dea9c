"""A rater's sheet: written empty, and read back filled in."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from storyend.errors import StoryEndError
from storyend.files.columns import Header
from storyend.files.rows import cell_text
from storyend.files.tables import find_table
from storyend.rating.key import QUESTIONS, Key, Line
from storyend.storage.opening import FileName, Source

Ratings = dict[str, tuple[int, ...]]  # by item, an answer to each question
_INSTRUCTIONS = (
    "How to rate",
    "The sheet Ratings has short stories, each with several endings. Rate every ending twice, with 1, 2 or 3.",
    "grammar: is the ending fluent, natural English, taken by itself? 1 bad, 2 okay, 3 good.",
    "logic: is it a reasonable ending for this story, and does it agree with what came before? 1 bad, 2 okay, 3 good.",
    "Keep the two apart: a clumsy sentence may be the right ending, and a perfect one the wrong ending.",
    "The endings come in random order. Rate each by itself; several may earn the same number.",
    "Fill in every row, work alone, and leave the column item as it is. Save as xlsx or CSV, and send it back.",
)
_NAMED = 5  # faults


def write_sheet(path: Path, lines: Sequence[Line]) -> None:
    from xlsxwriter import Workbook

    with Workbook(str(path)) as book:
        bold, wrapped = book.add_format({"bold": True}), book.add_format({"text_wrap": True, "valign": "top"})
        blank = book.add_format({"bg_color": "#FFF6D6", "border": 1, "border_color": "#D9D9D9", "align": "center"})
        instructions, sheet = book.add_worksheet("Instructions"), book.add_worksheet("Ratings")
        instructions.set_column(0, 0, 110)
        for row, text in enumerate(_INSTRUCTIONS):
            instructions.write_string(row, 0, text, wrapped if row else bold)
        sheet.write_row(0, 0, ["item", "story", "ending", *QUESTIONS], bold)
        for column, width in enumerate((13, 70, 45, 10, 10)):
            sheet.set_column(column, column, width)
        sheet.freeze_panes(1, 0)
        for row, line in enumerate(lines, start=1):
            for column, text in enumerate(line):
                sheet.write_string(row, column, text, wrapped)
            sheet.write_row(row, 3, [None, None], blank)
        rule = {"validate": "list", "source": [1, 2, 3], "error_message": "Give 1 (bad), 2 (okay) or 3 (good)."}
        sheet.data_validation(1, 3, len(lines), 4, rule)


def read_sheets(files: Sequence[FileName], key: Key) -> Ratings:
    """Rows are known by their item, so a rater may have sorted them, added columns, or saved the sheet as CSV."""
    ratings: Ratings = {}
    faults: list[str] = []
    for file in files:
        faults += _read(Source(file), key, ratings)
    if faults:
        more = f"; and {len(faults) - _NAMED} more" if len(faults) > _NAMED else ""
        raise StoryEndError(
            f"{'; '.join(faults[:_NAMED])}{more}. Each row needs a 1, 2 or 3 for grammar and for logic."
        )
    return ratings


def _read(source: Source, key: Key, ratings: Ratings) -> list[str]:
    def fits(names: Sequence[str]) -> bool:
        return all(map(Header(names).find, ("item", *QUESTIONS)))

    table = find_table(source, fits)
    if table is None or not fits(table.columns):
        raise StoryEndError(f"{source.name} lacks the columns item, grammar and logic. Save its sheet Ratings.")
    faults, raters, header = [], set(), Header(table.columns)
    for row in table.rows():
        place = f"{source.name}, row {row.number}"
        code, *answers = (cell_text(row.cells.get(header.find(name) or "")) for name in ("item", *QUESTIONS))
        if row.fault or code not in key.items or code in ratings:
            why = (
                "was rated already. Name each sheet once."
                if code in ratings
                else "is not in the key. Name its own key."
            )
            raise StoryEndError(f"{place}: {row.fault or f'the item {code[:30]!r} {why}'}")
        raters.add(key.items[code].rater)
        ratings[code] = tuple(map(_rating, answers))
        for question, answer, rating in zip(QUESTIONS, answers, ratings[code], strict=True):
            if not rating:
                faults.append(f"{place}: {question} is {f'out of range, {answer[:20]!r}' if answer else 'empty'}")
    if not raters:
        raise StoryEndError(f"{source.name} has no rows under its header. Name a filled sheet.")
    lost = (code for code, item in key.items.items() if item.rater in raters and code not in ratings)
    return [*faults, *(f"{source.name}: the row of item {code} is missing" for code in lost)]


def _rating(answer: str) -> int:
    """0 for anything but 1, 2 or 3, which a spreadsheet may have saved as `2.0` or `2,00`."""
    try:
        return {1.0: 1, 2.0: 2, 3.0: 3}.get(float(answer.replace(",", ".")), 0)
    except ValueError:
        return 0
