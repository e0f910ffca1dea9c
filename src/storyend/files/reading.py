"""A file as a stream of records, whatever its format and layout."""

from __future__ import annotations

import codecs
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from storyend.errors import StoryEndError
from storyend.files.building import Needs, build_pair, build_story
from storyend.files.layouts import open_table
from storyend.files.markers import find_marker, find_suspect
from storyend.files.options import TEXT_LAYOUTS, ReadOptions, skip_or_stop
from storyend.files.parallel import partner_suffix
from storyend.files.rows import Row, cell_text
from storyend.files.tables import shown_columns
from storyend.files.treebank import build_tree
from storyend.records import BadRow, Record, Story
from storyend.storage.opening import FileName, Source
from storyend.wording import count_of

log = logging.getLogger(__name__)

LAYOUT_NAMES = {
    "rocstories": "ROCStories layout",
    "sentences": "sentence columns",
    "cloze": "Story Cloze layout",
    "table": "plain table",
    "guan": "Guan et al. layout",
    "lines": "one story a line (--layout lines)",
    "paragraphs": "one story a paragraph (--layout paragraphs)",
    "sections": "one story between headings or dividers (--layout sections)",
    "single": "the whole file as one story (--layout single)",
    "nli": "NLI layout",
    "conllu": "CoNLL-U layout",
}
_NOUNS = {"nli": ("pair", "pairs"), "conllu": ("sentence", "sentences")}


@dataclass
class Tally:
    """What one pass through a file met. `rows` counts the bad rows, but not the `unlabelled` pairs."""

    rows: int = 0
    bad_rows: int = 0
    unlabelled: int = 0
    marker_warning: str | None = None
    suspect_warning: str | None = None


class Reading:
    """Can be gone through more than once, and holds one record at a time where the format allows.

    Args:
        file: The file, or `-` for standard input.
        options: How to read it.
        references: As for training and scoring: every story needs its right ending. Where nothing else is, that is
            its last sentence.
        endings: Every story needs an ending or candidates, but no label.
        unchecked_endings: As `endings`, but an empty or over-long ending does not make its row bad.
        stories_only: Only the stories are needed, so a fault in an ending or a label does not make a row bad.
    """

    def __init__(
        self,
        file: FileName,
        options: ReadOptions,
        *,
        references: bool = False,
        endings: bool = False,
        unchecked_endings: bool = False,
        stories_only: bool = False,
    ) -> None:
        self.source = Source(file, options.encoding)
        self.name = self.source.name
        self.options = options
        if references:
            self.needs = Needs.REFERENCE
        elif endings:
            self.needs = Needs.ENDINGS
        elif unchecked_endings:
            self.needs = Needs.UNCHECKED_ENDINGS
        else:
            self.needs = Needs.STORY if stories_only else Needs.SOUND_CELLS
        self.table, self.columns, self._endings_file = open_table(
            self.source, options, stories_only=self.needs is Needs.STORY
        )
        self.layout = self.columns.layout
        self.tally = Tally()  # of the last whole pass
        self.last_is_ending = self._is_last_sentence_ending()
        if references or endings or unchecked_endings:
            self._require_endings()

    @property
    def holds(self) -> str:
        """`stories`, `cloze`, `nli` or `treebank`."""
        if self.layout == "nli":
            return "nli"
        if self.layout == "conllu":
            return "treebank"
        return "cloze" if self.columns.candidates else "stories"

    @property
    def files(self) -> list[FileName]:
        return [self.source.path, self._endings_file] if self._endings_file else [self.source.path]

    def require_stories(self) -> None:
        if self.layout in _NOUNS:
            raise StoryEndError(f"{self.name} has the {LAYOUT_NAMES[self.layout]}, and no stories. Name another file.")

    def survey(self) -> int:
        """Checks every row before any work starts, and counts them."""
        return self.tally.rows or sum(1 for _ in self)

    def __iter__(self) -> Iterator[Any]:
        return self.records(announce=not self.tally.rows)

    def records(self, *, announce: bool) -> Iterator[Any]:
        """Yields each record, or a `BadRow` in its place. With `announce`, logs what was read and skipped."""
        tally = Tally()
        for row in self.table.rows():
            given_id = cell_text(row.cells.get(self.columns.id)) if self.columns.id else ""
            id = given_id or str(tally.rows + 1)
            record: Record | BadRow | None
            try:
                record = self._build(row, id)
            except StoryEndError as error:
                message = skip_or_stop(f"{self.name}, {self.table.unit} {row.number}", error, self.options)
                if announce:
                    log.warning("skipped %s", message)
                record = BadRow(id, message, row.cells)
                tally.bad_rows += 1
            if record is None:
                tally.unlabelled += 1
                continue
            if isinstance(record, Story):
                self._note_markup(row, record, tally)
            tally.rows += 1
            yield record
        if not tally.rows:
            raise StoryEndError(f"{self.name} has no rows to read. Name a file with stories under its header.")
        self.tally = tally
        if announce:
            log.info("read %s", self.summary())
            for warning in self.warnings():
                log.warning("%s: %s", self.name, warning)

    def summary(self) -> str:
        """How many records were read, from where, and what was skipped."""
        singular, plural = _NOUNS.get(self.layout, ("story", "stories"))
        count = count_of(self.tally.rows - self.tally.bad_rows, singular, plural)
        summary = ", ".join([count, LAYOUT_NAMES[self.layout], *self.places()])
        skipped = list(self.table.skipped)
        if self.tally.bad_rows:
            skipped.insert(0, count_of(self.tally.bad_rows, "bad row"))
        if skipped:
            summary += f"; skipped {', '.join(skipped)}"
        if self.tally.unlabelled:
            summary += f"; left out {self.tally.unlabelled} labelled -"
        return summary

    def places(self) -> list[str]:
        """The sheet, the columns and the encoding, where the layout does not imply them."""
        places = [self.table.place] if self.table.place else []
        if self.layout == "table":
            noun = "column" if len(self.columns.story) == 1 else "columns"
            places.append(f"{noun} {' + '.join(self.columns.story)}")
            if self.needs is not Needs.STORY and self.columns.candidates:
                places.append(f"endings in {', '.join(self.columns.candidates)}")
            elif self.needs is not Needs.STORY and self.columns.ending and not self.last_is_ending:
                places.append(f"endings in {self.columns.ending}")
        encoding = self.source.encoding
        if encoding and not codecs.lookup(encoding).name.startswith("utf"):
            places.append(f"encoding {encoding}")
        return places

    def warnings(self) -> list[str]:
        """What was guessed or looks wrong, as far as the last whole pass shows."""
        warnings = list(self.table.warnings)
        if self.columns.first_label == 0 and self.needs in (Needs.REFERENCE, Needs.SOUND_CELLS):
            warnings.append(f"the labels in {self.columns.label} count from 0, so 0 is taken for the first ending")
        warnings += filter(None, [self.tally.marker_warning, self.tally.suspect_warning])
        return warnings

    def _build(self, row: Row, id: str) -> Record | None:
        if row.fault:
            raise StoryEndError(row.fault)
        if self.layout == "conllu":
            return build_tree(row.cells)
        if self.layout == "nli":
            return build_pair(row.cells, self.columns, id)
        return build_story(row.cells, self.columns, id, last_is_ending=self.last_is_ending, needs=self.needs)

    def _note_markup(self, row: Row, story: Story, tally: Tally) -> None:
        place = f"{self.table.unit} {row.number}"
        if tally.marker_warning is None:
            typed_text = " ".join(str(row.cells.get(name)) for name in self.columns.texts)
            if marker := find_marker(typed_text):
                tally.marker_warning = f"markers such as {marker} ({place}) left out of the stories"
        if tally.suspect_warning is None and (suspect := find_suspect(str(story))):
            tally.suspect_warning = f"{suspect!r} ({place}) is read as part of the story. Remove it if it is not"

    def _is_last_sentence_ending(self) -> bool:
        if self.options.last_sentence:
            return self.options.last_sentence == "ending"
        if self.layout == "rocstories":
            return True
        if self.needs is not Needs.REFERENCE or self.columns.ending:
            return False
        return self.layout == "sentences" or (self.layout in TEXT_LAYOUTS and not partner_suffix(self.source))

    def _require_endings(self) -> None:
        if self.needs is Needs.REFERENCE and self.holds in ("cloze", "nli") and self.columns.label is None:
            content = ", with the right ending's number from 1" if self.holds == "cloze" else ""
            raise StoryEndError(
                f"{self.name} has no labels, which training and scoring need. Add a column named label{content}."
            )
        if self.holds == "stories" and not (self.columns.ending or self.last_is_ending):
            suffix = ".response" if self.layout == "guan" else partner_suffix(self.source)
            remedy = f"Put NAME{suffix} beside it" if suffix else "Pass --ending-column NAME"
            raise StoryEndError(
                f"{self.name} has no endings among its columns: {shown_columns(self.table)}. "
                f"{remedy}, or pass --last-sentence ending."
            )
