"""Plain text, and Guan et al.'s pair of files, as tables of `story` and `ending`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path

from storyend import limits
from storyend.errors import StoryEndError
from storyend.files.rows import Row, Table
from storyend.storage.opening import Source
from storyend.text.cleaning import clean, close_up
from storyend.text.sentences import split_sentences

_ENOUGH = limits.STORY_CHARACTERS + 1


def text_layout(source: Source) -> str:
    """`guan`, `lines` or `paragraphs`. Where the last two would differ and both fit, an error."""
    if source.suffix == ".post" or re.match(r"[^\t\n]+ [.!?]\t", source.head(4096).lstrip()):
        return "guan"
    blocks, runs_on, unclear = 0, False, None
    for block in source.blocks():
        blocks += 1
        count, whole, several = 0, True, None
        for number, line in block:
            count += 1
            whole = whole and clean(line[-20:]).rstrip("\"')").endswith((".", "!", "?"))
            if several is None and len(split_sentences(line[:2000])) > 1:
                several = number
        runs_on = runs_on or count > 1
        unclear = unclear or (several if count > 1 and whole else None)
    if blocks > 1 and unclear:
        raise StoryEndError(
            f"{source.name} could hold a story a line or a story a paragraph: it has blank lines, yet line "
            f"{unclear} reads as a whole story. Pass --layout lines, paragraphs or single."
        )
    return "paragraphs" if blocks > 1 and runs_on else "lines"


def text_table(source: Source, layout: str) -> Table:
    rows = {"lines": _lines, "paragraphs": _paragraphs, "single": _single}[layout]
    return Table(["story"], partial(rows, source), "line")


def _lines(source: Source) -> Iterator[Row]:
    for number, line in enumerate(source.lines(), start=1):
        if line.strip():
            yield Row(number, {"story": line.strip()})


def _paragraphs(source: Source) -> Iterator[Row]:
    for block in source.blocks():
        first, text = next(block)
        for _, line in block:
            text += line if len(text) < _ENOUGH else ""
        yield Row(first, {"story": text.strip()})


def _single(source: Source) -> Iterator[Row]:
    yield Row(1, {"story": whole_text(source)})


def whole_text(source: Source) -> str:
    """A file that is one story."""
    text = source.head(2 * _ENOUGH)
    if len(text) == 2 * _ENOUGH or len(text.strip()) >= _ENOUGH:
        raise StoryEndError(
            f"{source.name} is past the limit of {limits.STORY_CHARACTERS:,} characters for a story. Shorten it."
        )
    return text.strip()


def response_file(post: Path) -> Path | None:
    """`test.response` for `test.post`, compressed alike or not at all."""
    stem, found, compression = post.name.rpartition(".post")
    names = (post.with_name(f"{stem}.response{compression}"), post.with_name(f"{stem}.response"))
    return next((name for name in names if found and name.is_file()), None)


def guan_table(source: Source, encoding: str | None) -> Table:
    path = response_file(source.path)
    responses = Source(path, encoding) if path else None

    def rows() -> Iterator[Row]:
        posts = ((number, line) for number, line in enumerate(source.lines(), start=1) if line.strip())
        endings = (line for line in responses.lines() if line.strip()) if responses else ()
        for post, ending in zip_longest(posts, endings):
            if responses and (post is None or ending is None):
                raise StoryEndError(
                    f"{source.name} and {responses.name} differ in their number of lines. Give each story one ending."
                )
            story = [close_up(clean(sentence)) for sentence in post[1].strip().split("\t")]
            yield Row(post[0], {"story": story, "ending": ending.strip()} if ending else {"story": story})

    return Table(["story", "ending"] if responses else ["story"], rows, "line")
