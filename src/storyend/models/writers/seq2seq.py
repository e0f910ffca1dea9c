"""An LSTM encoder over the joined sentences, and an LSTM decoder with attention (Luong et al. 2015)."""

from __future__ import annotations

from pydantic import Field
from torch import Tensor, nn

from storyend.models.writers.word_network import Context, Plots, WordConfig, WordNetwork
from storyend.models.writers.word_writer import WordWriter
from storyend.nn.layout import Layout
from storyend.nn.luong import LuongDecoder
from storyend.nn.recurrent import Recurrent


class Seq2SeqConfig(WordConfig):
    hidden: int = Field(512, ge=2, multiple_of=2)
    layers: int = Field(2, ge=1)


class Seq2SeqNetwork(WordNetwork):
    def __init__(self, config: Seq2SeqConfig, vocabulary_size: int) -> None:
        super().__init__(config, vocabulary_size, config.hidden)
        widths = [config.width] + [config.hidden] * (config.layers - 1)
        self.lstms = [Recurrent("lstm", inputs=inputs, width=config.hidden // 2, both_ways=True) for inputs in widths]
        self.encoder = nn.ModuleList(self.lstms)
        self.decoder = LuongDecoder(
            inputs=config.width, width=config.hidden, layers=config.layers, dropout=config.dropout
        )

    def read(self, plots: Plots) -> tuple[Tensor, Tensor]:
        """The encoder's state at each word (word, hidden), and its final state for each story (story, hidden)."""
        states = self.words(plots.ids)
        for lstm in self.lstms:
            states = lstm(self.dropout(states), plots.joined).float()
        return states, self.lstms[-1].final(states, plots.joined)

    def encode(self, plots: Plots) -> Context:
        states, summary = self.read(plots)
        memory = self.decoder.remember(states, plots.joined)
        return Context([memory], (self.decoder.begin(summary),))

    def decode(self, context: Context, inputs: Tensor, endings: Layout) -> Tensor:
        states = self.decoder(self.embed(inputs), endings, context.memories[0], context.vectors[0])
        dropped: Tensor = self.dropout(states)
        return dropped

    def advance(self, context: Context, inputs: Tensor, pasts: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        past = pasts[0] if pasts else context.vectors[0]
        states, new_past = self.decoder.step(self.embed(inputs), context.memories[0], past)
        return states, [new_past]


class Seq2Seq(WordWriter):
    Config = Seq2SeqConfig
    Network = Seq2SeqNetwork
