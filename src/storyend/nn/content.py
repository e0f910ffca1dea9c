"""The hierarchical encoder of a plot as an ending reads it (Cai et al. 2017; Shang et al. 2019)."""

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
    """`sentences` lays out `ids` in all the plots' sentences, then all the endings.

    `plots` lays the former out in stories, and `endings` the latter.
    """

    ids: Tensor
    sentences: Layout
    plots: Layout
    endings: Layout


class ContentUnit(nn.Module):
    """Each sentence is encoded once, however many endings then attend to it."""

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
        """vectors: (word, inputs). Returns the plot and the ending, each as (ending, 2 * width)."""
        plots, endings = texts.plots, texts.endings
        count = len(plots.owners)
        states = self.word_encoder(self.dropout(vectors), texts.sentences)
        in_plots, in_endings = (Layout(part, states.device) for part in texts.sentences.lengths.tensor_split([count]))
        plot_states, ending_states = states.tensor_split([len(in_plots.owners)])
        ending = in_endings.max(ending_states)

        words = in_plots.pad(plot_states)
        queries = endings.pad(self.query(ending)).index_select(0, plots.owners)
        scores = (queries @ words.transpose(1, 2)).masked_fill(~in_plots.present[:, None], -torch.inf)
        read = (scores.softmax(dim=2) @ words).flatten(0, 1)  # (sentence * ending, width)

        sentences, per_ending = plots.take(endings.owners)
        places = sentences * endings.longest + endings.positions[per_ending.owners]
        plot = self._encode(read.index_select(0, places), per_ending)
        if self.ending_as_story:
            ending = self._encode(ending, Layout(torch.ones_like(endings.owners), states.device))
        return plot, ending

    def _encode(self, sentences: Tensor, layout: Layout) -> Tensor:
        return self.sentence_encoder.final(self.sentence_encoder(self.dropout(sentences), layout), layout)
