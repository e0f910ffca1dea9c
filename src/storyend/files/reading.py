"""A file as a stream of records, whatever its format and layout."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import partial
from typing import Any

from storyend.errors import StoryEndError
from storyend.files import texts
from storyend.files.building import build_pair, build_story
from storyend.files.columns import Columns, could_be_header, recognise
from storyend.files.options import TEXT_LAYOUTS, ReadOptions, skip_or_stop
from storyend.files.rows import Row, Table, cell_text
from storyend.files.tables import find_table, listed
from storyend.files.treebank import build_tree, is_treebank, treebank_table
from storyend.files.workbook import is_workbook
from storyend.records import BadRow, Record
from storyend.storage.opening import FileName, Source

log = logging.getLogger(__name__)

LAYOUT_NAMES = {
    "rocstories": "ROCStories layout",
    "sentences": "sentence columns",
    "cloze": "Story Cloze layout",
    "table": "plain table",
    "guan": "Guan et al. layout",
    "lines": "one story a line (--layout lines)",
    "paragraphs": "one story a paragraph (--layout paragraphs)",
    "single": "the whole file as one story (--layout single)",
    "nli": "NLI layout",
    "conllu": "CoNLL-U layout",
}
_NOUNS = {"nli": ("pair", "pairs"), "conllu": ("sentence", "sentences")}


class Reading:
    """Can be gone through more than once, and holds one record at a time where the format allows.

    With `endings`, every story needs an ending or candidates. With `references`, as for training and
    scoring, candidates also need a label, and a story's last sentence is its ending where nothing else is.
    """

    def __init__(
        self, file: FileName, options: ReadOptions, *, references: bool = False, endings: bool = False
    ) -> None:
        self.source = Source(file, options.encoding)
        self.name = self.source.name
        self.options = options
        self.references = references
        self.needs_endings = references or endings
        self.table, self.columns = self._open()
        self.layout = self.columns.layout
        self.count: int | None = None
        self.left_out = 0
        by_default = self.layout == "rocstories" or (
            references and self.layout in ("sentences", *TEXT_LAYOUTS) and not self.columns.ending
        )
        self.last_is_ending = options.last_sentence == "ending" if options.last_sentence else by_default
        if self.needs_endings:
            self._require_endings()

    @property
    def holds(self) -> str:
        """`stories`, `cloze`, `nli` or `treebank`."""
        if self.layout in _NOUNS:
            return "nli" if self.layout == "nli" else "treebank"
        return "cloze" if self.columns.candidates else "stories"

    @property
    def files(self) -> list[FileName]:
        response = texts.response_file(self.source.path) if self.layout == "guan" else None
        return [self.source.path, response] if response else [self.source.path]

    def require_stories(self) -> None:
        if self.layout in _NOUNS:
            raise StoryEndError(f"{self.name} has the {LAYOUT_NAMES[self.layout]}, and no stories. Name another file.")

    def survey(self) -> int:
        """Checks every row before any work starts, and counts them."""
        return sum(1 for _ in self) if self.count is None else self.count

    def __iter__(self) -> Iterator[Any]:
        return self.records(announce=self.count is None)

    def records(self, *, announce: bool) -> Iterator[Any]:
        count = left_out = 0
        for row in self.table.rows():
            named = cell_text(row.cells.get(self.columns.id)) if self.columns.id else ""
            id = named or str(count + 1)
            record: Record | BadRow | None
            try:
                record = self._build(row, id)
            except StoryEndError as error:
                message = skip_or_stop(f"{self.name}, {self.table.unit} {row.number}", error, self.options)
                if announce:
                    log.warning("skipped %s", message)
                record = BadRow(id, message, row.cells)
            if record is None:
                left_out += 1
            else:
                count += 1
                yield record
        if not count:
            raise StoryEndError(f"{self.name} has no rows to read. Name a file with stories under its header.")
        self.count, self.left_out = count, left_out
        if announce:
            log.info("read %s", self.summary())

    def summary(self) -> str:
        noun = _NOUNS.get(self.layout, ("story", "stories"))[self.count != 1]
        unlabelled = f"; left out {self.left_out} labelled -" if self.left_out else ""
        return f"{self.count} {noun}, {LAYOUT_NAMES[self.layout]}{unlabelled}"

    def _build(self, row: Row, id: str) -> Record | None:
        if row.fault:
            raise StoryEndError(row.fault)
        if self.layout == "conllu":
            return build_tree(row.cells)
        if self.layout == "nli":
            return build_pair(row.cells, self.columns, id)
        story = build_story(
            row.cells, self.columns, id, last_is_ending=self.last_is_ending, needs_ending=self.needs_endings
        )
        if self.references and story.candidates and story.label is None:
            raise StoryEndError(f"{self.columns.label} is empty. Give the right ending's number.")
        return story

    def _open(self) -> tuple[Table, Columns]:
        source, options = self.source, self.options
        layout: str | None = options.layout
        if layout == "conllu" or (layout is None and not is_workbook(source) and is_treebank(source)):
            return treebank_table(source), Columns("conllu")
        if layout not in ("guan", *TEXT_LAYOUTS):
            fits = partial(could_be_header, options=options)
            table = find_table(source, fits, options.sheet)
            if table is None and not (layout or options.story_column or options.ending_column or options.id_column):
                layout = texts.text_layout(source)
            else:
                return self._recognise(table)
        if layout == "guan":
            table = texts.guan_table(source, options.encoding)
            return table, Columns("guan", "story", ending="ending" if "ending" in table.columns else None)
        return texts.text_table(source, layout or ""), Columns(layout or "", "story")

    def _recognise(self, table: Table | None) -> tuple[Table, Columns]:
        if table is None:
            raise StoryEndError(f"{self.name} has no header with the columns asked for. Pass --layout lines for text.")
        if not table.columns:
            raise StoryEndError(f"{self.name} is empty. Name a file with something in it.")
        if not could_be_header(table.columns, self.options):
            wanted = f"named {self.options.story_column}" if self.options.story_column else "of stories"
            raise StoryEndError(
                f"{self.name} has no column {wanted}; its columns are: {listed(table)}. "
                "Pass --story-column NAME, or --layout lines if it has no header."
            )
        try:
            return table, recognise(table.columns, self.options)
        except StoryEndError as error:
            raise StoryEndError(f"{self.name}: {error}") from error

    def _require_endings(self) -> None:
        if self.references and self.holds in ("cloze", "nli") and self.columns.label is None:
            raise StoryEndError(
                f"{self.name} has no labels, which training and scoring need. Add a column named label"
                + (", with the right ending's number from 1." if self.holds == "cloze" else ".")
            )
        if self.holds == "stories" and not (self.columns.ending or self.last_is_ending):
            remedy = "Put NAME.response beside it" if self.layout == "guan" else "Pass --ending-column NAME"
            raise StoryEndError(
                f"{self.name} has no endings among its columns: {listed(self.table)}. "
                f"{remedy}, or pass --last-sentence ending."
            )
