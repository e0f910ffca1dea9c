"""The encoder-decoder Transformer (Vaswani et al. 2017), over the joined sentences."""

from __future__ import annotations

from typing import Any

from pydantic import Field
from torch import Tensor, nn

from storyend.models.writers.word_network import Context, Plots, WordConfig, WordNetwork
from storyend.models.writers.word_writer import WordWriter
from storyend.nn.decoder import DecoderLayer, next_position, step_layers
from storyend.nn.encoder import EncoderLayer
from storyend.nn.hardware import Hardware
from storyend.nn.layout import Layout
from storyend.nn.products import pack_products


class TransformerConfig(WordConfig):
    layers: int = Field(6, ge=1)
    heads: int = Field(8, ge=1)
    head_width: int = Field(64, ge=1)
    feed_forward: int = Field(1024, ge=1)
    norm_first: bool = True  # the paper normalises after each block, which needs a far longer warm-up

    def layer(self) -> dict[str, Any]:
        """The keyword arguments of an `EncoderLayer` or a `DecoderLayer`."""
        return self.model_dump(include={"width", "heads", "head_width", "feed_forward", "dropout", "norm_first"})


class TransformerNetwork(WordNetwork):
    def __init__(self, config: TransformerConfig, vocabulary_size: int) -> None:
        super().__init__(config, vocabulary_size)
        self.encoder = nn.ModuleList(EncoderLayer(**config.layer()) for _ in range(config.layers))
        self.layers = [DecoderLayer(**config.layer()) for _ in range(config.layers)]
        self.decoder = nn.ModuleList(self.layers)
        norm = nn.LayerNorm if config.norm_first else nn.Identity
        self.encoder_norm = norm(config.width)
        self.norm = norm(config.width)

    def encode(self, plots: Plots) -> Context:
        states = self.embed(plots.ids, plots.joined.positions)
        for layer in self.encoder:
            states, _ = layer(states, plots.joined)
        states = self.encoder_norm(states)
        return Context([layer.remember(states, plots.joined) for layer in self.layers])

    def decode(self, context: Context, inputs: Tensor, endings: Layout) -> Tensor:
        states = self.embed(inputs, endings.positions)
        for layer, memory in zip(self.layers, context.memories, strict=True):
            states = layer(states, endings, memory)
        normed: Tensor = self.norm(states)
        return normed

    def advance(self, context: Context, inputs: Tensor, pasts: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        states = self.embed(inputs, next_position(inputs, pasts))
        states, new_pasts = step_layers(self.layers, states, pasts, context.memories)
        return self.norm(states), new_pasts


class Transformer(WordWriter):
    Config = TransformerConfig
    Network = TransformerNetwork

    def for_inference(self, hardware: Hardware) -> None:
        pack_products(self.network, hardware)
