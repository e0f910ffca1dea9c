"""Reads Word documents."""

from __future__ import annotations

import io
import zipfile
import zlib
from typing import NamedTuple

from lxml import etree

from storyend.errors import StoryEndError
from storyend.files.office import has_part, is_office_file, read_container
from storyend.files.rows import RawRow
from storyend.storage.opening import Source

_HEADING_STYLES = ("Heading", "Title", "Subtitle")
# python-docx's own list of a paragraph's runs leaves out those that were typed with "Track Changes" on.
_RUNS = ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent)]"


class WordDocument(NamedTuple):
    """`paragraphs` has a line for each paragraph, with a heading marked as in Markdown."""

    paragraphs: list[str]
    tables: list[list[RawRow]]


def is_word_document(source: Source) -> bool:
    return is_office_file(source) and has_part(read_container(source), "word/document.xml")


def read_word(source: Source) -> WordDocument:
    import docx

    try:
        document = docx.Document(io.BytesIO(read_container(source)))
    except (zipfile.BadZipFile, zlib.error, etree.XMLSyntaxError, KeyError, ValueError) as error:
        raise StoryEndError(f"{source.name} is a damaged Word document. Save it again, as .docx or text.") from error

    heading_ids = {style.style_id for style in document.styles if (style.name or "").startswith(_HEADING_STYLES)}
    paragraphs = []
    for paragraph in document.element.body.xpath("./w:p | ./w:sdt/w:sdtContent/w:p"):
        text = "".join(run.text for run in paragraph.xpath(_RUNS)).replace("\n", " ")
        is_heading = paragraph.style in heading_ids and text.strip()
        paragraphs.append(f"# {text}\n" if is_heading else f"{text}\n")

    tables = []
    for table in document.tables:
        rows = []
        for number, row in enumerate(table.rows, start=1):
            rows.append(RawRow(number, [cell.text for cell in row.cells]))
        tables.append(rows)
    return WordDocument(paragraphs, tables)
