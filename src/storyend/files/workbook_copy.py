"""Gives an xlsx workbook back as it came, with columns added.

Only one sheet's XML is edited, and every other part is copied. A library that loads and saves the whole workbook
drops what it does not know, such as charts, pictures and the stored results of formulas.
"""

from __future__ import annotations

import copy
import io
import math
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element
from xlsxwriter.utility import xl_col_to_name

from storyend.files.cells import WORKBOOK_COLUMNS, flat, without_controls
from storyend.files.office import column_number, parse_part, sheet_parts
from storyend.files.rows import SheetOrigin

_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_MIN_WIDTH, _MAX_WIDTH = 10, 60  # characters


def save_with_columns(origin: SheetOrigin, added_rows: Mapping[int, Sequence[object]], target: Path) -> None:
    """`added_rows` has the cells to add to each row, by its number, and the columns' names for the header's row."""
    package = zipfile.ZipFile(io.BytesIO(origin.content))
    sheet_part = sheet_parts(package)[origin.sheet]
    sheet = parse_part(package, sheet_part)
    _add_columns(sheet, added_rows, origin.header_row)
    with zipfile.ZipFile(target, "w") as saved:
        for part in package.infolist():
            if part.filename == sheet_part:
                content = etree.tostring(sheet, encoding="UTF-8", xml_declaration=True, standalone=True)
            else:
                content = package.read(part)
            saved.writestr(zipfile.ZipInfo(part.filename, part.date_time), content, zipfile.ZIP_DEFLATED)


def _add_columns(sheet: Element, added_rows: Mapping[int, Sequence[object]], header_row: int) -> None:
    rows = {number: row for number, row in _numbered_rows(sheet) if number in added_rows}
    last_used = max(_last_merged_column(sheet, header_row), *map(_last_filled_column, rows.values()))
    header_styles = [cell.get("s") for _, cell in _numbered_cells(rows[header_row]) if len(cell)]

    for number, row in rows.items():
        # Past the last filled column, a cell holds only a format, which the new cell takes over.
        styles = {}
        unfilled = [(column, cell) for column, cell in _numbered_cells(row) if column > last_used]
        for column, cell in unfilled:
            if column <= last_used + len(added_rows[number]):
                styles[column] = cell.get("s")
                row.remove(cell)
        position = sum(1 for column, _ in _numbered_cells(row) if column <= last_used)
        for column, value in enumerate(added_rows[number], start=last_used + 1):
            style = header_styles[-1] if number == header_row else styles.get(column)
            row.insert(position, _new_cell(row, f"{xl_col_to_name(column - 1)}{number}", value, style))
            position += 1
        if row.get("spans"):  # an optional hint, which no longer holds
            del row.attrib["spans"]

    columns = zip(*added_rows.values(), strict=True)
    for column, values in enumerate(columns, start=last_used + 1):
        lengths = [len(value) + 2 for value in values if isinstance(value, str)]
        _set_width(sheet, column, min(max(_MIN_WIDTH, *lengths), _MAX_WIDTH))
    _widen_dimension(sheet, last_used + len(added_rows[header_row]), max(rows))


def _numbered_rows(sheet: Element) -> Iterator[tuple[int, Element]]:
    """A row or cell that does not give its place follows the one before it."""
    number = 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        number = int(row.get("r") or number + 1)
        yield number, row


def _numbered_cells(row: Element) -> Iterator[tuple[int, Element]]:
    column = 0
    for cell in row.iterfind("{*}c"):
        reference = cell.get("r")
        column = _position(reference)[0] if reference else column + 1
        yield column, cell


def _position(reference: str) -> tuple[int, int]:
    """The column and row of `B7`, or of the last cell of `A1:B7`."""
    last_cell = reference.rpartition(":")[2].replace("$", "").upper()
    letters = last_cell.rstrip("0123456789")
    return column_number(letters), int(last_cell[len(letters) :] or 0)


def _last_filled_column(row: Element) -> int:
    filled = [column for column, cell in _numbered_cells(row) if len(cell)]
    return max(filled, default=0)


def _last_merged_column(sheet: Element, header_row: int) -> int:
    """A cell inside a merged range would be hidden. Titles above the header do not count."""
    corners = [_position(merged.get("ref", "")) for merged in sheet.iterfind("{*}mergeCells/{*}mergeCell")]
    columns = [column for column, row in corners if row >= header_row and column < WORKBOOK_COLUMNS]
    return max(columns, default=0)


def _tag(relative: Element, name: str) -> str:
    """`name` in the namespace of `relative`, which differs between strict and ordinary files."""
    namespace, brace, _ = relative.tag.rpartition("}")
    return f"{namespace}{brace}{name}"


def _new_cell(row: Element, reference: str, value: object, style: str | None) -> Element:
    cell = etree.SubElement(row, _tag(row, "c"), r=reference)
    if style:
        cell.set("s", style)
    content = flat(value)
    if isinstance(content, bool):
        cell.set("t", "b")
        etree.SubElement(cell, _tag(row, "v")).text = str(int(content))
    elif isinstance(content, int | float) and math.isfinite(content):
        etree.SubElement(cell, _tag(row, "v")).text = str(content)
    elif content != "":
        cell.set("t", "inlineStr")
        text = etree.SubElement(etree.SubElement(cell, _tag(row, "is")), _tag(row, "t"))
        text.set(_XML_SPACE, "preserve")
        # Excel reads _x0041_ as the letter A, unless its first underscore is escaped.
        text.text = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", without_controls(str(content)))
    return cell


def _set_width(sheet: Element, column: int, width: int) -> None:
    """Gives `column` an entry of its own, cut out of any range of columns that is hidden or has another width."""
    entries = sheet.find("{*}cols")
    if entries is None:
        entries = etree.SubElement(sheet, _tag(sheet, "cols"))
        next(sheet.iterfind("{*}sheetData")).addprevious(entries)
    for entry in list(entries):
        first, last = int(entry.get("min", "0")), int(entry.get("max", "0"))
        if not first <= column <= last:
            continue
        if column < last:
            rest = copy.deepcopy(entry)
            rest.set("min", str(column + 1))
            entries.append(rest)
        if first < column:
            entry.set("max", str(column - 1))
        else:
            entries.remove(entry)
    attributes = {"min": str(column), "max": str(column), "width": str(width), "customWidth": "1"}
    etree.SubElement(entries, _tag(sheet, "col"), attributes)
    for entry in sorted(entries, key=lambda entry: int(entry.get("min", "0"))):
        entries.append(entry)


def _widen_dimension(sheet: Element, last_column: int, last_row: int) -> None:
    """Some readers stop at the size that the sheet declares."""
    for dimension in sheet.iterfind("{*}dimension"):
        declared = dimension.get("ref", "A1")
        declared_column, declared_row = _position(declared)
        corner = f"{xl_col_to_name(max(declared_column, last_column) - 1)}{max(declared_row, last_row)}"
        dimension.set("ref", f"{declared.partition(':')[0]}:{corner}")
