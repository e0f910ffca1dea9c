"""A file of running text as lines, each known as story, heading or divider."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from storyend.files.delimited import lines_without_header
from storyend.files.markers import END_OF_TEXT
from storyend.files.rows import cell_text, ends_sentence
from storyend.files.word import is_word_document, read_word
from storyend.files.workbook import Workbook, is_workbook
from storyend.storage.opening import Source
from storyend.text.sentences import split_sentences
from storyend.wording import count_of

_HEADING = re.compile(r"#{1,6}\s+(?=\S)|title:\s*(?=[^.!?\t]*[.!?]*$)", re.IGNORECASE)
_BOLD_HEADING = re.compile(r"\*\*([^*.]{1,60})\*\*")
_DIVIDER = re.compile(r"(?:[-=*_~#—–+•] ?){3,}|<\|\w+\|>|</?s>|<eos>|```\w*", re.IGNORECASE)
_MARKDOWN_SUFFIXES = (".md", ".markdown")
_FRONT_MATTER = re.compile(r"---\n(?:[a-z_-]+:.*\n(?:[ -] .*\n)*)+---\n")
_QUOTE_MARKS = re.compile(r"^(?:> ?)+")
_TITLE_WORDS = 8
_TITLE_LINES = 3  # a title, an author and a date


class Line(NamedTuple):
    """A line that is not blank.

    A `heading` is marked as one, and a `title` only looks like one. `starts_block` is false if the line before is text.
    """

    number: int
    text: str
    kind: Literal["text", "heading", "title", "divider"]
    starts_block: bool


@dataclass(frozen=True)
class Document:
    """Running text. `raw_lines` goes through its lines, and the other fields are as in `Table`."""

    name: str
    raw_lines: Callable[[], Iterable[str]]
    unit: str = "line"
    place: str = ""
    skipped: Sequence[str] = ()

    def lines(self, *, guess_titles: bool) -> Iterator[Line]:
        lines = _marked_lines(self.raw_lines())
        return _with_titles(lines) if guess_titles else lines


def open_document(source: Source, sheet: str | int | None = None) -> Document:
    """A text file, a Word document, or a sheet that has no header."""
    if is_word_document(source):
        word = read_word(source)
        skipped = [count_of(len(word.tables), "table")] if word.tables else []
        return Document(source.name, partial(iter, word.paragraphs), "paragraph", skipped=skipped)
    if is_workbook(source):
        return _sheet_document(source, sheet)
    if source.suffix == ".csv":
        return Document(source.name, partial(lines_without_header, source))
    if source.suffix in _MARKDOWN_SUFFIXES:
        front_matter = _FRONT_MATTER.match(source.head(1 << 16))
        skipped = ["the front matter"] if front_matter else []
        front_lines = front_matter[0].count("\n") if front_matter else 0
        return Document(source.name, partial(_markdown_lines, source, front_lines), skipped=skipped)
    return Document(source.name, source.lines)


def _markdown_lines(source: Source, front_lines: int) -> Iterator[str]:
    """Without the marks of block quotes. Of the first `front_lines`, only a title is kept."""
    for number, line in enumerate(source.lines(), start=1):
        if number <= front_lines and not line.startswith("title:"):
            yield "\n"
        else:
            yield _QUOTE_MARKS.sub("", line)


def _sheet_document(source: Source, sheet: str | int | None) -> Document:
    book = Workbook(source, sheet)
    name = book.sheet_with_most_prose()
    lines: list[str] = []
    for row in book.sheets[name]:
        lines += ["\n"] * (row.number - 1 - len(lines))
        lines.append("\t".join(map(cell_text, row.values)) + "\n")
    return Document(source.name, partial(iter, lines), "row", f"sheet {name}", book.other_sheets(name))


def _marked_lines(raw_lines: Iterable[str]) -> Iterator[Line]:
    starts_block = True
    for number, raw_line in enumerate(raw_lines, start=1):
        if not raw_line.strip():
            starts_block = True
            continue
        # This divider need not have a line of its own.
        for part in re.split(f"({re.escape(END_OF_TEXT)})", raw_line):
            text = part.strip()
            if not text:
                continue
            if _DIVIDER.fullmatch(text):
                line = Line(number, text, "divider", starts_block)
            elif heading := _HEADING.match(text):
                line = Line(number, text[heading.end() :], "heading", starts_block)
            elif bold := _BOLD_HEADING.fullmatch(text):
                line = Line(number, bold[1], "heading", starts_block)
            else:
                line = Line(number, text, "text", starts_block)
            yield line
            starts_block = line.kind != "text"


def _with_titles(lines: Iterable[Line]) -> Iterator[Line]:
    """Marks as titles the few short lines without a full stop that stand before punctuated text."""
    short_lines: list[Line] = []
    previous = None
    for line in lines:
        if _could_be_title(line, previous, continues_title=bool(short_lines)):
            short_lines.append(line)
        elif line.kind == "divider" and short_lines and not line.starts_block:
            short_lines.append(line)  # an underline
        elif short_lines and _stand_before_story(short_lines, line):
            yield from map(_as_title, short_lines)
            yield line._replace(starts_block=True)
            short_lines = []
        else:
            yield from short_lines
            yield line
            short_lines = []
        if len(short_lines) > _TITLE_LINES + 1:
            yield from short_lines
            short_lines = []
        previous = line
    if len(short_lines) == 1 and short_lines[0].text.lower() == "the end":
        short_lines = [_as_title(short_lines[0])]
    yield from short_lines


def _as_title(line: Line) -> Line:
    return line._replace(kind="title") if line.kind == "text" else line


def _could_be_title(line: Line, previous: Line | None, *, continues_title: bool) -> bool:
    text = line.text.strip("*_")
    if line.kind != "text" or not text or len(text.split(maxsplit=_TITLE_WORDS)) > _TITLE_WORDS or "\t" in text:
        return False
    if ends_sentence(text) or text.endswith((",", ";")) or len(split_sentences(text)) > 1:
        return False
    if continues_title:
        return not text[0].islower() or text.startswith("by ")
    if line.starts_block:
        return not text[0].islower()
    return previous is not None and ends_sentence(previous.text) and _is_title_case(text)


def _stand_before_story(short_lines: Sequence[Line], following: Line) -> bool:
    if following.kind != "text":
        return following.kind == "heading" or _is_title_case(short_lines[0].text)
    if not re.search(r"[.!?]", following.text):
        return False
    if following.starts_block:
        return True
    if following.text[0].islower():
        return False
    # Otherwise the line could be the start of a wrapped story, or a first sentence that lacks its full stop.
    is_much_shorter = 2 * len(short_lines[-1].text) < len(following.text)
    has_several_sentences = len(split_sentences(following.text[:2000])) > 1
    return _is_title_case(short_lines[0].text) or (is_much_shorter and has_several_sentences)


def _is_title_case(text: str) -> bool:
    """Whether all words but the short ones have capitals, and not only the first."""
    words = re.findall(r"[\w'’]+", text)
    if not words or words[0].islower() or words[-1].islower():
        return False
    return not any(word.islower() and len(word) > 3 for word in words)
