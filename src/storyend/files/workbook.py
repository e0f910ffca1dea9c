"""Reads workbooks: xlsx, and the other formats of Excel and LibreOffice."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from storyend.errors import StoryEndError
from storyend.files.headers import find_header, guess_header, table_below, top_rows
from storyend.files.office import column_number, has_part, is_office_file, read_container, sheet_parts
from storyend.files.rows import Fits, RawRow, SheetOrigin, Table, is_blank, is_prose
from storyend.files.word import is_word_document
from storyend.storage.opening import Source

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]{1,3})(\d{1,7})"[^<>]*(?<!/)>(?!</)')
_SMALL_AREA = 1_000_000  # cells
_MAX_AREA_PER_FILLED_CELL = 100


def is_workbook(source: Source) -> bool:
    return is_office_file(source) and not is_word_document(source)


class Workbook:
    """The filled rows of each sheet, or of the one that `sheet` names or numbers."""

    def __init__(self, source: Source, sheet: str | int | None) -> None:
        self._name = source.name
        self._content = read_container(source)
        with _refusing_damage(source):
            book = CalamineWorkbook.from_filelike(io.BytesIO(self._content))
            worksheets = [entry for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
            names = [entry.name for entry in worksheets] if sheet is None else [self._named(sheet, book.sheet_names)]
            self._refuse_stray_cells(names)
            self.sheets = {name: _filled_rows(book, name) for name in names}
        self._hidden = {entry.name for entry in worksheets if entry.visible != SheetVisibleEnum.Visible}

    def table(self, fits: Fits) -> Table:
        """The one sheet that fits. Failing that, the sheet with the most prose, to be named in an error."""
        headers = {}
        for name, rows in self.sheets.items():
            if header := find_header(top_rows(rows), fits):
                headers[name] = header
        names = [name for name in headers if name not in self._hidden] or list(headers)
        if len(names) > 1:
            raise StoryEndError(
                f"{self._name} has several sheets that could be meant: {', '.join(names)}. Pass --sheet."
            )
        if names:
            return self._table_below(headers[names[0]], names[0])
        name = self.sheet_with_most_prose()
        header = guess_header(top_rows(self.sheets[name]))
        return self._table_below(header, name) if header else Table([], partial(iter, ()))

    def sheet_with_most_prose(self) -> str:
        def prose_rows(name: str) -> tuple[int, int]:
            top = top_rows(self.sheets[name])
            return sum(any(map(is_prose, row.values)) for row in top), len(top)

        if not self.sheets:
            raise StoryEndError(f"{self._name} is empty. Name a file with something in it.")
        return max(self.sheets, key=prose_rows)

    def other_sheets(self, name: str) -> list[str]:
        """Says which filled sheets are left out when `name` is read."""
        others = [other for other, rows in self.sheets.items() if rows and other != name]
        if not others:
            return []
        noun = "sheet" if len(others) == 1 else "sheets"
        return [f"the {noun} {', '.join(others)}"]

    def _table_below(self, header: RawRow, name: str) -> Table:
        rows = self.sheets[name]
        table = table_below(header, top_rows(rows), partial(iter, rows))
        origin = SheetOrigin(self._content, name, header.number)
        return replace(table, origin=origin, place=f"sheet {name}", skipped=[*table.skipped, *self.other_sheets(name)])

    def _named(self, sheet: str | int, names: Sequence[str]) -> str:
        if str(sheet) in names:
            return str(sheet)
        for number, name in enumerate(names, start=1):
            if str(sheet).lower() in (str(number), name.lower()):
                return name
        raise StoryEndError(f"{self._name} has no sheet {sheet}. Pass --sheet with one of: {', '.join(names)}.")

    def _refuse_stray_cells(self, names: Sequence[str]) -> None:
        """Calamine holds the whole rectangle round a sheet's cells, which one far cell makes gigabytes large."""
        if not has_part(self._content, "xl/workbook.xml"):
            return
        package = zipfile.ZipFile(io.BytesIO(self._content))
        for name, part in sheet_parts(package).items():
            if name in names and (stray_cell := _stray_cell(package.read(part))):
                raise StoryEndError(
                    f"{self._name}, sheet {name}: the cell {stray_cell} is far from all the others, and may hold only "
                    "a space. Clear that cell, or pass --sheet to read another sheet."
                )


def sheet_names(source: Source) -> list[str]:
    """Every worksheet, even one that cannot be read."""
    with _refusing_damage(source):
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_container(source)))
    return [entry.name for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]


def workbook_table(source: Source, sheet: str | int | None, fits: Fits) -> Table:
    return Workbook(source, sheet).table(fits)


@contextmanager
def _refusing_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except PasswordError as error:
        raise StoryEndError(f"{source.name} has a password. Save a copy without one.") from error
    except (CalamineError, zipfile.BadZipFile, zlib.error, etree.XMLSyntaxError, KeyError) as error:
        if source.suffix in (".doc", ".odt", ".pages"):
            raise StoryEndError(f"{source.name} is not a .docx document. Save it as .docx or plain text.") from error
        raise StoryEndError(
            f"{source.name} is a damaged workbook, has a password, or is another kind of file. "
            "Save it again, as xlsx, CSV or docx."
        ) from error


def _stray_cell(sheet_xml: bytes) -> str | None:
    """The farthest cell of a sheet that is huge and almost empty."""
    cells = _FILLED_CELL.findall(sheet_xml)
    if not cells:
        return None
    rightmost = max(cells, key=lambda cell: (len(cell[0]), cell[0]))
    lowest = max(cells, key=lambda cell: int(cell[1]))
    width = column_number(rightmost[0].decode())
    height = int(lowest[1])
    if width * height <= max(_SMALL_AREA, _MAX_AREA_PER_FILLED_CELL * len(cells)):
        return None
    letters, digits = lowest if height > len(cells) else rightmost
    return f"{letters.decode()}{digits.decode()}"


def _filled_rows(book: CalamineWorkbook, name: str) -> list[RawRow]:
    """A sheet without its empty rows and columns."""
    grid = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    filled_rows = {number: values for number, values in enumerate(grid, start=1) if not all(map(is_blank, values))}
    columns = zip(*filled_rows.values(), strict=True)
    filled_columns = [index for index, values in enumerate(columns) if not all(map(is_blank, values))]
    rows = []
    for number, values in filled_rows.items():
        rows.append(RawRow(number, [_plain(values[index]) for index in filled_columns]))
    return rows


def _plain(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value
