"""CoNLL-U treebanks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from storyend.errors import StoryEndError
from storyend.files.rows import Row, Table
from storyend.records import Cells, Tree
from storyend.storage.opening import Source

_FIRST_WORD = re.compile(r"\s*(?:#.*\n)*1(?:-\d+)?(?:\t[^\t\n]+){9}(?:\n|$)")
_FIELDS = 10


def is_treebank(source: Source) -> bool:
    return source.suffix == ".conllu" or bool(_FIRST_WORD.match(source.head(1 << 16)))


def treebank_table(source: Source) -> Table:
    return Table(["lines"], partial(_sentences, source), "sentence at line")


def _sentences(source: Source) -> Iterator[Row]:
    for block in source.blocks():
        numbers, lines = zip(*block, strict=True)
        if not all(line.startswith("#") for line in lines):
            yield Row(numbers[0], {"lines": [line.strip() for line in lines]})


def build_tree(cells: Cells) -> Tree:
    lines = cells["lines"]
    text = next((line.partition("=")[2].strip() for line in lines if re.match(r"#\s*text\s*=", line)), "")
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    if any(len(row) != _FIELDS for row in rows):
        raise StoryEndError(f"a line does not have CoNLL-U's {_FIELDS} tab-separated fields. Mend it.")
    # Ranges (1-2) and empty nodes (1.1) are not words of the tree.
    words = [row for row in rows if row[0].isdecimal()]
    places = {row[0]: index for index, row in enumerate(words)}
    heads = [index if row[6] == "0" else places.get(row[6], -1) for index, row in enumerate(words)]
    if -1 in heads or not _is_tree(heads):
        raise StoryEndError("its heads do not form a tree with one root. Mend the HEAD field.")
    forms, tags, relations = (tuple(row[field] for row in words) for field in (1, 3, 7))
    return Tree(forms, tags, tuple(heads), relations, text)


def _is_tree(heads: list[int]) -> bool:
    reached = heads
    for _ in range(len(heads).bit_length()):
        reached = [reached[head] for head in reached]
    return len(set(reached)) == 1 and heads[reached[0]] == reached[0]
