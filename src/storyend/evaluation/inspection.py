"""What a file holds, what is odd about it, and what it shares with other files."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean

from storyend.files.reading import LAYOUT_NAMES, Reading
from storyend.records import BadRow, Checked, Inspection, Overlap, Pair, Record, Story
from storyend.text.cleaning import letters_and_digits
from storyend.text.stories import record_key, text_key

_LONG_WORDS = 105
_GARBLED = re.compile("\ufffd|â€|Ã[\x80-\xbf]")


def inspect(readings: Sequence[Reading]) -> Checked:
    files, contents = [], []
    for reading in readings:
        rows = list(reading.records(announce=False))
        records = [row for row in rows if not isinstance(row, BadRow)]
        bad = tuple(row.error for row in rows if isinstance(row, BadRow))
        facts = (*_columns(reading), *_facts(records))
        files.append(
            Inspection(reading.name, LAYOUT_NAMES[reading.layout], len(records), facts, _oddities(records), bad)
        )
        contents.append((reading.name, [(_id(k, record), _keys(record)) for k, record in enumerate(records, start=1)]))
    overlaps = []
    for (first, earlier), (second, later) in combinations(contents, 2):
        known = {key for _, keys in earlier for key in keys}
        shared = tuple(id for id, keys in later if not known.isdisjoint(keys))
        overlaps.append(Overlap(first, second, len(shared), shared))
    return Checked(tuple(files), tuple(overlaps))


def _id(number: int, record: Record) -> str:
    return getattr(record, "id", str(number))


def _keys(record: Record) -> tuple[bytes, ...]:
    """One file may hold as a plot and an ending what another holds as one text."""
    if isinstance(record, Story) and record.ending:
        return record_key(record), text_key(f"{record} {record.ending}")
    return (record_key(record),)


def _columns(reading: Reading) -> Iterator[str]:
    columns = reading.columns
    used = {columns.story, columns.ending, columns.label, columns.id, *columns.sentences, *columns.candidates}
    others = [name for name in reading.table.columns if name.strip() and name not in used]
    if others and reading.layout != "conllu":
        yield f"columns that are not read: {', '.join(others[:20])}"
    if reading.left_out:
        yield f"{reading.left_out} rows labelled - are left out"


def _facts(records: Sequence[Record]) -> Iterator[str]:
    if stories := [record for record in records if isinstance(record, Story)]:
        sentences = [len(story.sentences) for story in stories]
        span = str(min(sentences)) + f" to {max(sentences)}" * (min(sentences) < max(sentences))
        yield f"sentences a story: {span}; words, on average: {fmean(len(str(story).split()) for story in stories):.0f}"
        yield f"{sum(story.ending is not None for story in stories)} with a reference ending"
        if choices := sum(bool(story.candidates) for story in stories):
            yield f"{choices} with endings to choose between"
        yield f"the first story: {str(stories[0])[:200]}"
    if labels := Counter(str(record.label) for record in records if isinstance(record, Story | Pair) and record.label):
        yield "labels: " + ", ".join(f"{label} ({count})" for label, count in sorted(labels.items()))


def _oddities(records: Sequence[Record]) -> tuple[str, ...]:
    ids = [_id(number, record) for number, record in enumerate(records, start=1)]
    found: dict[str, list[str]] = {}
    seen_ids, seen_keys = set(), set()
    for id, record in zip(ids, records, strict=True):
        key = record_key(record)
        odd = {"with an id that stands earlier too": id in seen_ids, "repeated (duplicates)": key in seen_keys}
        seen_ids.add(id)
        seen_keys.add(key)
        for what, holds in (odd | (_odd_in_story(record) if isinstance(record, Story) else {})).items():
            if holds:
                found.setdefault(what, []).append(id)
    return tuple(f"{len(own)} {what}; the first has the id {own[0]}" for what, own in found.items())


def _odd_in_story(story: Story) -> dict[str, bool]:
    text = str(story)
    letters = [character for character in text if character.isalpha()]
    return {
        "of one sentence": len(story.sentences) == 1,
        f"of more than {_LONG_WORDS} words, far longer than the bundled models know": len(text.split()) > _LONG_WORDS,
        "whose ending repeats a sentence of the story": bool(story.ending)
        and letters_and_digits(story.ending or "") in map(letters_and_digits, story.sentences),
        "with the same ending twice": len(set(story.candidates)) < len(story.candidates),
        "with garbled characters, as from a wrong encoding": bool(_GARBLED.search(text)),
        "not in the Latin alphabet": 2 * sum(ord(letter) > 0x24F for letter in letters) > len(letters),
    }
