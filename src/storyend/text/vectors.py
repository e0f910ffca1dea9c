"""Pretrained word vectors, from a GloVe or word2vec text file or from a spaCy pipeline."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from storyend.errors import StoryEndError
from storyend.storage.opening import Source
from storyend.text.pipelines import load_pipeline

Vector = NDArray[np.float32]


def read_vectors(source: str, words: Collection[str], *, width: int, spare: int = 0) -> dict[str, Vector]:
    """Vectors for those of `words` that have one, and for the first `spare` other plain words.

    A capitalised word without a vector takes that of its lower case.
    """
    wanted = {*words, *(word.lower() for word in words)}
    found: dict[str, Vector] = {}
    others: dict[str, Vector] = {}
    for word, numbers in _rows(source):
        if word in wanted:
            found.setdefault(word, _vector(source, word, numbers, width))
        elif len(others) < spare and word.isalpha() and word.islower():
            others[word] = _vector(source, word, numbers, width)
    spelt = {word: word if word in found else word.lower() for word in words}
    known = {word: found[spelling] for word, spelling in spelt.items() if spelling in found}
    if not known:
        raise StoryEndError(f"{source} has a vector for none of the words. Name English vectors.")
    return known | others


def narrowed_vectors(source: str, words: Collection[str], *, width: int) -> dict[str, Vector]:
    """As `read_vectors`, but wider vectors are cut to their `width` principal components."""
    _, first = next(_rows(source), ("", ""))
    own = len(first.split() if isinstance(first, str) else first)
    vectors = read_vectors(source, words, width=max(width, own))
    if own <= width:
        return vectors
    _, table = table_of(vectors, list(vectors))
    axes = np.linalg.eigh(table.T @ table).eigenvectors[:, -width:]
    return dict(zip(vectors, table @ axes, strict=True))


def table_of(vectors: dict[str, Vector], words: Sequence[str]) -> tuple[list[int], Vector]:
    """The rows of `words` that have a vector, and those vectors, centred and with unit variance."""
    rows = [row for row, word in enumerate(words) if word in vectors]
    table = np.stack([vectors[words[row]] for row in rows])
    table -= table.mean(axis=0) if len(rows) > 1 else 0
    # Lengths follow frequency, which the model should not take for meaning.
    table /= np.sqrt((table**2).mean(axis=1, keepdims=True)) + 1e-6
    return rows, table


def _vector(source: str, word: str, numbers: str | Vector, width: int) -> Vector:
    try:
        vector = np.array(numbers.split() if isinstance(numbers, str) else numbers, dtype=np.float32)
        if not np.isfinite(vector).all():
            raise ValueError(word)
    except ValueError as error:
        raise StoryEndError(
            f"{source}: the line of {word!r} is not a word and its numbers. "
            "Give vectors in GloVe's or word2vec's text format."
        ) from error
    if len(vector) != width:
        raise StoryEndError(
            f"{source} gives {word!r} {len(vector)} numbers, and the model's word vectors have {width}. "
            "Name other vectors, or set the model's width to match."
        )
    return vector


def _rows(source: str) -> Iterator[tuple[str, str | Vector]]:
    return _file_rows(source) if Path(source).is_file() else _pipeline_rows(source)


def _file_rows(path: str) -> Iterator[tuple[str, str | Vector]]:
    seen = set()
    for number, line in enumerate(Source(path, "utf-8").lines()):
        word, _, numbers = line.partition(" ")
        header = number == 0 and word.isdigit() and numbers.strip().isdigit()
        # GloVe has a few "words" with spaces in them, such as ". . .", after their first part.
        if not header and word not in seen:
            seen.add(word)
            yield word, numbers


def _pipeline_rows(name: str) -> Iterator[tuple[str, str | Vector]]:
    vocab = load_pipeline(name, purpose="vectors").vocab
    table = np.asarray(vocab.vectors.data)
    for key, row in vocab.vectors.key2row.items():  # commonest first, as in a GloVe file
        if key in vocab.strings:
            yield vocab.strings[key], table[row]
