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
        widths = [config.width, *[config.hidden] * (config.layers - 1)]
        self.lstms = [Recurrent("lstm", inputs=inputs, width=config.hidden // 2, both_ways=True) for inputs in widths]
        self.encoder = nn.ModuleList(self.lstms)
        self.decoder = LuongDecoder(
            inputs=config.width, width=config.hidden, layers=config.layers, dropout=config.dropout
        )

    def read(self, plots: Plots) -> tuple[Tensor, Tensor]:
        """Each word's state, and each story's last."""
        states = self.words(plots.ids)
        for lstm in self.lstms:
            states = lstm(self.dropout(states), plots.joined).float()
        return states, self.lstms[-1].final(states, plots.joined)

    def encode(self, plots: Plots) -> Context:
        states, summary = self.read(plots)
        return Context([self.decoder.remember(states, plots.joined)], (self.decoder.begin(summary),))

    def decode(self, context: Context, inputs: Tensor, endings: Layout) -> Tensor:
        states: Tensor = self.dropout(self.decoder(self.embed(inputs), endings, *context.memories, *context.vectors))
        return states

    def advance(self, context: Context, inputs: Tensor, pasts: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        states, past = self.decoder.step(self.embed(inputs), context.memories[0], (pasts or context.vectors)[0])
        return states, [past]


class Seq2Seq(WordWriter):
    Config = Seq2SeqConfig
    Network = Seq2SeqNetwork
