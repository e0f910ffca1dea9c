"""Works out where one story of a text ends and the next begins."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from storyend import limits
from storyend.errors import StoryEndError
from storyend.files.documents import Document, Line
from storyend.files.markers import END_OF_TEXT
from storyend.files.rows import ends_sentence
from storyend.text.sentences import split_sentences

_MAX_WRAP_WIDTH = 132
_WHOLE_STORY_SENTENCES = 4
_LIST_OF_STORIES = 3  # so many lines that each read as a whole story are not one story's paragraphs


class Passage(NamedTuple):
    """The lines of one story, and the heading above them. Lines far past the limit for a story are left out."""

    title: str
    lines: list[Line]

    @property
    def text(self) -> str:
        parts = []
        for line in self.lines:
            parts += ["\n\n" if line.starts_block else "\n", line.text]
        return "".join(parts).strip()


def passages(document: Document, layout: str, *, guess_titles: bool = True) -> Iterator[Passage]:
    """The stories of a text in one of the text layouts."""
    title = ""
    passage = None
    length = 0
    # A title is only a guess, so it parts two sections only in a text that begins with one.
    titles_divide = None
    is_divided = False
    for line in document.lines(guess_titles=guess_titles):
        if titles_divide is None:
            titles_divide = line.kind != "text"
        if line.kind != "text":
            if line.kind == "heading" or (line.kind == "title" and not title):
                title = line.text
            is_divided = is_divided or line.kind != "title" or titles_divide
            continue
        starts_story = {"lines": True, "paragraphs": line.starts_block, "sections": is_divided, "single": False}[layout]
        if passage is None or starts_story:
            if passage:
                yield passage
            passage = Passage(title, [])
            length = 0
        if length <= limits.STORY_CHARACTERS:
            passage.lines.append(line)
            length += len(line.text)
        title = ""
        is_divided = False
    if passage:
        yield passage


def guess_layout(document: Document) -> str:
    """`sections`, `paragraphs`, `lines` or `single`. Where two would differ and both fit, an error."""
    if _has_several(passages(document, "sections")):
        _refuse_lists_in_sections(document)
        return "sections"
    if _has_several(passages(document, "paragraphs")):
        return _layout_of_blocks(document)
    block = next(passages(document, "single"), None)
    return "single" if block and _is_wrapped(block.lines, document) else "lines"


def _has_several(stories: Iterator[Passage]) -> bool:
    next(stories, None)
    return next(stories, None) is not None


def _sentence_count(line: Line) -> int:
    return len(split_sentences(line.text[:2000]))


def _refuse_lists_in_sections(document: Document) -> None:
    """Headings may also part groups of stories, such as two classes."""
    if any(line.text == END_OF_TEXT for line in document.lines(guess_titles=False)):
        return
    for section in passages(document, "sections"):
        if len(section.lines) < _LIST_OF_STORIES:
            continue
        if all(_sentence_count(line) >= _WHOLE_STORY_SENTENCES for line in section.lines):
            raise StoryEndError(
                f"{document.name} could hold a story a line or a story a section: it has headings or dividers, yet "
                f"{document.unit} {section.lines[0].number} and those after it each read as a whole story. "
                "Pass --layout lines or sections."
            )


def _layout_of_blocks(document: Document) -> str:
    """For a text with blank lines in it."""
    layout = "lines"
    for block in passages(document, "paragraphs"):
        if len(block.lines) == 1:
            continue
        layout = "paragraphs"
        if not all(ends_sentence(line.text) for line in block.lines):
            continue
        for line in block.lines:
            if _sentence_count(line) > 1:
                raise StoryEndError(
                    f"{document.name} could hold a story a line or a story a paragraph: it has blank lines, yet "
                    f"{document.unit} {line.number} reads as a whole story. Pass --layout lines, paragraphs or single."
                )
    return layout


def _is_wrapped(lines: list[Line], document: Document) -> bool:
    """Whether a block is one story that an editor or a mail program broke into lines."""
    width = max(len(line.text) for line in lines)
    # Without capitals or a last full stop, nothing tells a broken sentence from a story that has no stop.
    can_tell = ends_sentence(lines[-1].text) or not lines[0].text.islower()
    if len(lines) == 1 or width > _MAX_WRAP_WIDTH or not can_tell:
        return False
    pairs = list(pairwise(lines))
    broken = [line for line, following in pairs if not ends_sentence(line.text) and following.text[0].islower()]
    if 3 * len(broken) < len(pairs):
        return False
    for line, following in pairs:
        length_with_next_word = len(line.text) + len(following.text.split()[0])
        if ends_sentence(line.text) and length_with_next_word < 0.7 * width:
            raise StoryEndError(
                f"{document.name} has wrapped lines, and a story or only a paragraph may end at {document.unit} "
                f"{line.number}. Put a blank line between its stories, or pass --layout single or lines."
            )
    return True
