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

_RARE = 4  # a word seen less often is worth less than a common word that training never saw


class ReadingConfig(Settings):
    vocabulary_size: int = Field(18_000, ge=1)
    word_width: int = Field(300, ge=1)
    vectors: str | None = None


def choose_words(config: ReadingConfig, texts: Iterable[str]) -> tuple[Vocabulary, dict[str, Vector]]:
    """The commonest words. Pretrained vectors stay frozen, so their own commonest words fill it up."""
    counts = Counter(word for text in set(texts) for word in words_of(text))
    size = config.vocabulary_size
    if config.vectors is None:
        # Words seen once stand for the unknown words to come.
        repeated = Counter({word: count for word, count in counts.items() if count > 1})
        return Vocabulary.commonest(repeated, size), {}
    common = [word for word in Vocabulary.commonest(counts, size).ids if counts[word] >= _RARE]
    vectors = read_vectors(config.vectors, common or list(counts), width=config.word_width, spare=size)
    return Vocabulary(islice(vectors, size)), vectors


def word_vectors(config: ReadingConfig, vocabulary: Vocabulary) -> WordVectors:
    return WordVectors(len(vocabulary), config.word_width).requires_grad_(config.vectors is None)


def encode(vocabulary: Vocabulary, text: str) -> list[int]:
    return vocabulary.encode(words_of(text)) or [UNKNOWN]
