"""The base class of the networks of the writers that are trained from scratch."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from storyend.nn.decoder import Memory, sinusoids
from storyend.nn.dropout import Dropout
from storyend.nn.embedding import WordVectors
from storyend.nn.layout import Layout
from storyend.nn.output import word_losses
from storyend.settings import Settings
from storyend.text.parser import BUNDLED_PARSER


class WordConfig(Settings):
    """The fields that every word-level writer has. A subclass adds its own.

    Attributes:
        parser: the dependency parser, which also tokenises.
        vocabulary_size: how many of the most frequent words are kept.
        vectors: a file of pretrained word vectors to start from.
        width: the width of the word vectors.
        dropout: the dropout probability.
        tie_embeddings: whether the output layer shares the word vectors' weights.
        shorten_stories: the probability that a training story is cut to begin at a random sentence.
        stock_penalty: how strongly the search avoids words that are likely whatever the story.
    """

    parser: str = Field(BUNDLED_PARSER, min_length=1)
    vocabulary_size: int = Field(10_000, ge=1)
    vectors: str | None = None
    width: int = Field(300, ge=2, multiple_of=2)
    dropout: float = Field(0.1, ge=0, lt=1)
    tie_embeddings: bool = False
    shorten_stories: float = Field(0.0, ge=0, le=1)
    stock_penalty: float = Field(0.0, ge=0, le=1)


@dataclass(frozen=True)
class Plots:
    """A batch of stories, with all their words concatenated.

    Attributes:
        ids: (word,), the input ids.
        copy_ids: (word,), the output ids of the words when they are copied.
        heads: (word,), each word's dependency head, counted from the start of its sentence.
        sentences: groups the words into sentences.
        stories: groups the sentences into stories.
        keywords: (sentence,), each sentence's keyword, for a writer that plans.
    """

    ids: Tensor
    copy_ids: Tensor
    heads: Tensor
    sentences: Layout
    stories: Layout
    keywords: Tensor | None = None

    @cached_property
    def joined(self) -> Layout:
        """Groups the words into stories."""
        return Layout(self.stories.owners[self.sentences.owners].bincount(), self.ids.device)


@dataclass(frozen=True)
class Context:
    """What the encoder passes to the decoder. The first axis of every tensor is the story.

    Attributes:
        memories: the keys and values to attend to, if any.
        vectors: any other tensors, such as the decoder's initial state.
    """

    memories: list[Memory]
    vectors: tuple[Tensor, ...] = ()

    def select(self, stories: Tensor) -> Context:
        """The context of the stories at the indices `stories`."""
        memories = [memory.select(stories) for memory in self.memories]
        vectors = tuple(vector[stories] for vector in self.vectors)
        return Context(memories, vectors)


class WordNetwork(nn.Module, ABC):
    """An encoder-decoder over words. It has the word vectors and the output layer; a subclass adds what lies between.

    Args:
        config: a `WordConfig`, or an instance of a subclass.
        vocabulary_size: the number of words, including the special tokens.
        hidden: the width of the decoder's states. By default, that of the word vectors.
    """

    def __init__(self, config: Any, vocabulary_size: int, hidden: int | None = None) -> None:
        super().__init__()
        self.config = config
        self.words = WordVectors(vocabulary_size, config.width)
        self.dropout = Dropout(config.dropout)
        self.output = nn.Linear(hidden or config.width, vocabulary_size)
        if config.tie_embeddings and self.output.in_features == config.width:
            self.output.weight = self.words.weight

    @abstractmethod
    def encode(self, plots: Plots) -> Context:
        """Encodes a batch of stories."""

    @abstractmethod
    def decode(self, context: Context, inputs: Tensor, endings: Layout) -> Tensor:
        """Teacher forcing. Returns the decoder's states (token, hidden).

        Args:
            context: what `encode` returned.
            inputs: (token,), each ending's ids, shifted right to begin with the start token.
            endings: groups `inputs` into stories.
        """

    @abstractmethod
    def advance(self, context: Context, inputs: Tensor, pasts: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """Decodes one more token. Returns the decoder's states (story, row, hidden), and the next `pasts`.

        Args:
            context: what `encode` returned.
            inputs: (story, row), the last token of each beam or sample.
            pasts: the decoder's state, as tensors of (story * row, ...). It is empty at the first token.
        """

    def losses(self, context: Context, inputs: Tensor, targets: Tensor, endings: Layout) -> Tensor:
        """(token,): the negative log-probability of each of `targets`. The other arguments are those of `decode`."""
        return word_losses(self.output, self.decode(context, inputs, endings), targets)

    def step(self, context: Context, inputs: Tensor, pasts: list[Tensor], *, extra: int) -> tuple[Tensor, list[Tensor]]:
        """`advance`, with log-probabilities (story, row, word) for states. Only a network that copies uses `extra`."""
        states, pasts = self.advance(context, inputs, pasts)
        logits = self.output(states).float()
        # In place if possible: allocating a tensor of this size costs as much as the softmax.
        return torch.log_softmax(logits, dim=2, out=None if logits.requires_grad else logits), pasts

    def embed(self, ids: Tensor, positions: Tensor | None = None) -> Tensor:
        """The word vectors of `ids`, plus sinusoidal encodings of `positions` if given, after dropout."""
        vectors = self.words(ids)
        if positions is not None:
            vectors = vectors + sinusoids(positions, vectors.shape[-1])
        embedded: Tensor = self.dropout(vectors)
        return embedded
