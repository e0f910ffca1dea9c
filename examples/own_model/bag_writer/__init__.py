"""A writer in a package of its own: a GRU that starts from the mean of the story's word vectors."""

import torch
from torch import Tensor, nn

from storyend.models.writers.word_network import Context, Plots, WordConfig, WordNetwork
from storyend.models.writers.word_writer import WordWriter
from storyend.nn.layout import Layout


class BagConfig(WordConfig):
    hidden: int = 256


class BagNetwork(WordNetwork):
    def __init__(self, config: BagConfig, vocabulary_size: int) -> None:
        super().__init__(config, vocabulary_size, config.hidden)
        self.bridge = nn.Linear(config.width, config.hidden)
        self.gru = nn.GRU(config.width, config.hidden, batch_first=True)

    def encode(self, plots: Plots) -> Context:
        bag = plots.joined.mean(self.embed(plots.ids))
        return Context([], (torch.tanh(self.bridge(bag)),))

    def decode(self, context: Context, inputs: Tensor, endings: Layout) -> Tensor:
        states, _ = self.gru(endings.pad(self.embed(inputs)), context.vectors[0][None])
        return endings.unpad(states)

    def advance(self, context: Context, inputs: Tensor, pasts: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        before = pasts[0] if pasts else context.vectors[0]
        states, last = self.gru(self.embed(inputs).flatten(0, 1)[:, None], before[None])
        return states.view(*inputs.shape, -1), [last[0]]


class BagWriter(WordWriter):
    Config = BagConfig
    Network = BagNetwork
