"""A hierarchical plot encoder with attention from the ending (Cai et al. 2017; Shang et al. 2019)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from storyend.nn.dropout import Dropout
from storyend.nn.layout import Layout
from storyend.nn.recurrent import Recurrent


@dataclass(frozen=True)
class Texts:
    """A batch of plots and their candidate endings.

    Attributes:
        ids: (word,), the words of all the plots' sentences, followed by those of all the endings.
        sentences: groups `ids` into sentences, in the same order.
        plots: groups the plots' sentences into stories.
        endings: groups the endings into stories.
    """

    ids: Tensor
    sentences: Layout
    plots: Layout
    endings: Layout


class ContentUnit(nn.Module):
    """Encodes each sentence once, however many endings then attend to it."""

    def __init__(
        self, cell: Literal["lstm", "gru"], *, inputs: int, width: int, dropout: float, ending_as_story: bool
    ) -> None:
        """With `ending_as_story`, the ending passes through the sentence encoder as the plot does."""
        super().__init__()
        self.ending_as_story = ending_as_story
        self.dropout = Dropout(dropout)
        self.word_encoder = Recurrent(cell, inputs=inputs, width=width, both_ways=True)
        self.query = nn.Linear(2 * width, 2 * width, bias=False)
        self.sentence_encoder = Recurrent(cell, inputs=2 * width, width=width, both_ways=True)

    def forward(self, vectors: Tensor, texts: Texts) -> tuple[Tensor, Tensor]:
        """vectors: (word, inputs). Returns the plot's vector and the ending's, each (ending, 2 * width)."""
        plots, endings = texts.plots, texts.endings
        states = self.word_encoder(self.dropout(vectors), texts.sentences)

        plot_lengths, ending_lengths = texts.sentences.lengths.tensor_split([len(plots.owners)])
        plot_words = Layout(plot_lengths, states.device)
        ending_words = Layout(ending_lengths, states.device)
        plot_states, ending_states = states.tensor_split([len(plot_words.owners)])
        ending = ending_words.max(ending_states)

        # Each ending attends to the words of each sentence of its plot.
        words = plot_words.pad(plot_states)  # (sentence, word, 2 * width)
        queries = endings.pad(self.query(ending)).index_select(0, plots.owners)  # (sentence, ending, 2 * width)
        scores = queries @ words.transpose(1, 2)
        scores = scores.masked_fill(~plot_words.present[:, None], -torch.inf)
        attended = (scores.softmax(dim=2) @ words).flatten(0, 1)  # (sentence * ending, 2 * width)

        # Each ending then has its own sequence of sentence vectors.
        sentences, per_ending = plots.take(endings.owners)
        rows = sentences * endings.longest + endings.positions[per_ending.owners]
        plot = self._encode(attended.index_select(0, rows), per_ending)
        if self.ending_as_story:
            one_sentence_each = Layout(torch.ones_like(endings.owners), states.device)
            ending = self._encode(ending, one_sentence_each)
        return plot, ending

    def _encode(self, sentences: Tensor, layout: Layout) -> Tensor:
        states = self.sentence_encoder(self.dropout(sentences), layout)
        return self.sentence_encoder.final(states, layout)
