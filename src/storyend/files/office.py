"""Opens the containers that Excel and Word save, and finds the parts in them."""

from __future__ import annotations

import io
import posixpath
import zipfile

from lxml import etree

from storyend import limits
from storyend.errors import StoryEndError
from storyend.storage.opening import Source

_ZIP = b"PK\x03\x04"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # .xls and .doc, and any Office file that has a password
_XLSX_TYPE = b"spreadsheetml.sheet.main+xml"


def is_office_file(source: Source) -> bool:
    with source.binary() as stream:
        return stream.read(4) in (_ZIP, _COMPOUND_FILE)


def read_container(source: Source) -> bytes:
    """The whole file, unless it would unpack to more than the limit."""
    with source.binary() as stream:
        content = stream.read(limits.UNPACKED_BYTES + 1)
    unpacked_size = sum(part.file_size for part in _parts(content))
    if max(len(content), unpacked_size) > limits.UNPACKED_BYTES:
        raise StoryEndError(
            f"{source.name} is past the limit of {limits.UNPACKED_BYTES // 10**6} MB unpacked. "
            "Save it as CSV or plain text, which have no limit."
        )
    return content


def has_part(content: bytes, name: str) -> bool:
    return any(part.filename == name for part in _parts(content))


def _parts(content: bytes) -> list[zipfile.ZipInfo]:
    """The files in a zip, and none for anything else."""
    if not content.startswith(_ZIP):
        return []
    try:
        return zipfile.ZipFile(io.BytesIO(content)).infolist()
    except zipfile.BadZipFile:
        return []


def is_xlsx(content: bytes) -> bool:
    """Whether a workbook can be saved under the name .xlsx as it is, unlike an .xls or one with macros."""
    if not has_part(content, "[Content_Types].xml"):
        return False
    return _XLSX_TYPE in zipfile.ZipFile(io.BytesIO(content)).read("[Content_Types].xml")


def parse_part(package: zipfile.ZipFile, name: str) -> etree._Element:
    return etree.fromstring(package.read(name), etree.XMLParser(resolve_entities=False))


def sheet_parts(package: zipfile.ZipFile) -> dict[str, str]:
    """The part that holds each sheet, by the sheet's name. Empty for a workbook that is not XML."""
    if "xl/workbook.xml" not in package.namelist():
        return {}
    targets = {}
    for relationship in parse_part(package, "xl/_rels/workbook.xml.rels").iter("{*}Relationship"):
        path = posixpath.join("/xl", relationship.get("Target", ""))
        targets[relationship.get("Id", "")] = posixpath.normpath(path).lstrip("/")
    parts = {}
    for sheet in parse_part(package, "xl/workbook.xml").iter("{*}sheet"):
        # The attribute `r:id` has another namespace in strict files.
        for attribute, value in sheet.items():
            if str(attribute).endswith("}id"):
                parts[sheet.get("name", "")] = targets[str(value)]
    return parts


def column_number(letters: str) -> int:
    """1 for A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
