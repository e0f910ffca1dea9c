"""What the networks of the writers that learn from scratch have in common."""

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
    parser: str = Field(BUNDLED_PARSER, min_length=1)
    vocabulary_size: int = Field(10_000, ge=1)
    vectors: str | None = None
    width: int = Field(300, ge=2, multiple_of=2)
    dropout: float = Field(0.1, ge=0, lt=1)
    tie_embeddings: bool = False
    shorten_stories: float = Field(0.0, ge=0, le=1)


@dataclass(frozen=True)
class Plots:
    """A batch of stories, word by word. `heads` count from the start of their sentence."""

    ids: Tensor
    copy_ids: Tensor
    heads: Tensor
    sentences: Layout
    stories: Layout  # of sentences
    keywords: Tensor | None = None  # one a sentence, for a writer that plans

    @cached_property
    def joined(self) -> Layout:
        """The words, story by story."""
        return Layout(self.stories.owners[self.sentences.owners].bincount(), self.ids.device)


@dataclass(frozen=True)
class Context:
    """What a decoder reads of each story. Every tensor has the story as its first axis."""

    memories: list[Memory]
    vectors: tuple[Tensor, ...] = ()

    def select(self, stories: Tensor) -> Context:
        return Context([own.select(stories) for own in self.memories], tuple(own[stories] for own in self.vectors))


class WordNetwork(nn.Module, ABC):
    """`hidden` is the width of the states that the output layer reads, where that is not the words' width."""

    def __init__(self, config: Any, vocabulary_size: int, hidden: int | None = None) -> None:
        super().__init__()
        self.config = config
        self.words = WordVectors(vocabulary_size, config.width)
        self.dropout = Dropout(config.dropout)
        self.output = nn.Linear(hidden or config.width, vocabulary_size)
        if config.tie_embeddings and self.output.in_features == config.width:
            self.output.weight = self.words.weight

    @abstractmethod
    def encode(self, plots: Plots) -> Context: ...

    @abstractmethod
    def decode(self, context: Context, inputs: Tensor, endings: Layout) -> Tensor:
        """Teacher forcing. inputs: (token,). Returns the states (token, hidden)."""

    @abstractmethod
    def advance(self, context: Context, inputs: Tensor, pasts: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """inputs: (story, row). Returns the states (story, row, hidden), and pasts of (story * row, ...)."""

    def losses(self, context: Context, inputs: Tensor, targets: Tensor, endings: Layout) -> Tensor:
        return word_losses(self.output, self.decode(context, inputs, endings), targets)

    def step(self, context: Context, inputs: Tensor, pasts: list[Tensor], *, extra: int) -> tuple[Tensor, list[Tensor]]:
        states, pasts = self.advance(context, inputs, pasts)
        logits = self.output(states).float()
        # In place where it can be: fresh memory of this size costs as much as the softmax.
        return torch.log_softmax(logits, dim=2, out=None if logits.requires_grad else logits), pasts

    def embed(self, ids: Tensor, positions: Tensor | None = None) -> Tensor:
        vectors = self.words(ids)
        embedded: Tensor = self.dropout(
            vectors if positions is None else vectors + sinusoids(positions, vectors.shape[-1])
        )
        return embedded
