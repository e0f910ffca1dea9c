"""What a file holds, what is odd about it, and what it shares with other files."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from storyend.files.reading import LAYOUT_NAMES, Reading
from storyend.records import BadRow, Checked, Inspection, Overlap, Pair, Record, Story, Tree
from storyend.text.cleaning import letters_and_digits
from storyend.text.stories import record_key, text_key

_LONG_STORY_WORDS = 105
_LAST_LATIN_LETTER = 0x24F
_GARBLED = re.compile("\ufffd|â€|Ã[\x80-\xbf]")


class _FileKeys(NamedTuple):
    """A file's name, and each of its records' id and content keys."""

    name: str
    records: list[tuple[str, set[bytes]]]


def inspect(readings: Sequence[Reading]) -> Checked:
    """Describes each of `readings`, and finds the records that each two of them share."""
    inspections = []
    file_keys = []
    for reading in readings:
        rows = list(reading.records(announce=False))
        records = [row for row in rows if not isinstance(row, BadRow)]
        inspection = Inspection(
            file=reading.name,
            layout=LAYOUT_NAMES[reading.layout],
            count=len(records),
            facts=(*reading.places(), *_unread_parts(reading), *_story_facts(records), *_label_facts(records)),
            oddities=(*reading.warnings(), *_oddities(records)),
            bad_rows=tuple(row.error for row in rows if isinstance(row, BadRow)),
        )
        inspections.append(inspection)
        keys = [(record_id(record, number), _content_keys(record)) for number, record in enumerate(records, start=1)]
        file_keys.append(_FileKeys(reading.name, keys))
    overlaps = [_overlap(first, second) for first, second in combinations(file_keys, 2)]
    return Checked(tuple(inspections), tuple(overlaps))


def record_id(record: Record, number: int) -> str:
    """The record's id. A tree has none, and goes by its `number` in the file."""
    return str(number) if isinstance(record, Tree) else record.id


def _content_keys(record: Record) -> set[bytes]:
    """A story has two keys, because one file may keep its ending apart while another has it in the same text."""
    keys = {record_key(record)}
    if isinstance(record, Story) and record.ending:
        keys.add(text_key(f"{record} {record.ending}"))
    return keys


def _overlap(first: _FileKeys, second: _FileKeys) -> Overlap:
    first_keys: set[bytes] = set()
    for _, keys in first.records:
        first_keys |= keys
    shared_ids = tuple(id for id, keys in second.records if keys & first_keys)
    return Overlap(first.name, second.name, len(shared_ids), shared_ids)


def _unread_parts(reading: Reading) -> Iterator[str]:
    columns = reading.columns
    used = {*columns.texts, columns.label, columns.id}
    unused = [name for name in reading.table.columns if name.strip() and name not in used]
    if unused and reading.layout != "conllu":
        yield f"columns that are not read: {', '.join(unused[:20])}"
    if reading.table.skipped:
        yield f"skipped {', '.join(reading.table.skipped)}"
    if reading.tally.unlabelled:
        yield f"{reading.tally.unlabelled} rows labelled - are left out"


def _story_facts(records: Sequence[Record]) -> Iterator[str]:
    stories = [record for record in records if isinstance(record, Story)]
    if not stories:
        return
    sentence_counts = [len(story.sentences) for story in stories]
    fewest, most = min(sentence_counts), max(sentence_counts)
    sentence_range = str(fewest) if fewest == most else f"{fewest} to {most}"
    mean_words = fmean(len(str(story).split()) for story in stories)
    yield f"sentences per story: {sentence_range}; words, on average: {mean_words:.0f}"

    with_reference = [story for story in stories if story.ending is not None]
    yield f"{len(with_reference)} with a reference ending"
    with_candidates = [story for story in stories if story.candidates]
    if with_candidates:
        yield f"{len(with_candidates)} with endings to choose between"
    yield f"the first story: {str(stories[0])[:200]}"


def _label_facts(records: Sequence[Record]) -> Iterator[str]:
    label_counts: Counter[str] = Counter()
    for record in records:
        if isinstance(record, Story | Pair) and record.label:
            label_counts[str(record.label)] += 1
    if label_counts:
        yield "labels: " + ", ".join(f"{label} ({count})" for label, count in sorted(label_counts.items()))


def _oddities(records: Sequence[Record]) -> tuple[str, ...]:
    ids_by_oddity: dict[str, list[str]] = {}
    seen_ids = set()
    seen_keys = set()
    for number, record in enumerate(records, start=1):
        id = record_id(record, number)
        key = record_key(record)
        oddities = []
        if id in seen_ids:
            oddities.append("with an id that an earlier row has")
        if key in seen_keys:
            oddities.append("repeated (duplicates)")
        if isinstance(record, Story):
            oddities.extend(_story_oddities(record))
        for oddity in oddities:
            ids_by_oddity.setdefault(oddity, []).append(id)
        seen_ids.add(id)
        seen_keys.add(key)
    return tuple(f"{len(ids)} {oddity}; the first has the id {ids[0]}" for oddity, ids in ids_by_oddity.items())


def _story_oddities(story: Story) -> Iterator[str]:
    text = str(story)
    if len(story.sentences) == 1:
        yield "of one sentence"
    if len(text.split()) > _LONG_STORY_WORDS:
        yield f"of more than {_LONG_STORY_WORDS} words, far longer than the bundled models were trained on"
    if story.ending and letters_and_digits(story.ending) in map(letters_and_digits, story.sentences):
        yield "whose ending repeats a sentence of the story"
    if len(set(story.candidates)) < len(story.candidates):
        yield "with the same ending twice"
    if _GARBLED.search(text):
        yield "with garbled characters, probably from a wrong encoding"
    letters = [character for character in text if character.isalpha()]
    non_latin_letters = [letter for letter in letters if ord(letter) > _LAST_LATIN_LETTER]
    if len(non_latin_letters) > len(letters) / 2:
        yield "not in the Latin alphabet"
