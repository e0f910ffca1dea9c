"""The vocabulary and word vectors of the models that read lower-cased words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import islice

from pydantic import Field

from storyend.nn.embedding import WordVectors
from storyend.settings import Settings
from storyend.text.vectors import Vector, read_vectors
from storyend.text.vocabulary import UNKNOWN, Vocabulary
from storyend.text.words import words_of

_MIN_COUNT = 4  # a rarer word is less useful than a common word that is not in the training data


class ReadingConfig(Settings):
    vocabulary_size: int = Field(18_000, ge=1)
    word_width: int = Field(300, ge=1)
    vectors: str | None = None


def choose_words(config: ReadingConfig, texts: Iterable[str]) -> tuple[Vocabulary, dict[str, Vector]]:
    """A vocabulary of the most frequent words of `texts`, and their pretrained vectors if `config` names a file.

    Pretrained vectors stay frozen, so they work for unseen words too: their most frequent words fill any spare room.
    """
    counts = Counter(word for text in set(texts) for word in words_of(text))
    size = config.vocabulary_size
    if config.vectors is None:
        # Words seen once are left out, so that the unknown token gets trained.
        repeated = Counter({word: count for word, count in counts.items() if count > 1})
        return Vocabulary.commonest(repeated, size), {}
    common = [word for word in Vocabulary.commonest(counts, size).ids if counts[word] >= _MIN_COUNT]
    vectors = read_vectors(config.vectors, common or list(counts), width=config.word_width, spare=size)
    return Vocabulary(islice(vectors, size)), vectors


def word_vectors(config: ReadingConfig, vocabulary: Vocabulary) -> WordVectors:
    """An embedding layer for `vocabulary`. It is frozen if `config` names pretrained vectors."""
    return WordVectors(len(vocabulary), config.word_width).requires_grad_(config.vectors is None)


def encode(vocabulary: Vocabulary, text: str) -> list[int]:
    """The ids of the words of `text`. There is always at least one."""
    return vocabulary.encode(words_of(text)) or [UNKNOWN]
