"""MGCN-DP's layers (Huang et al. 2021): LSTM, multi-level graph networks, Transformer decoder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from storyend.models.writers.mgcn_config import MgcnConfig
from storyend.models.writers.word_network import Plots
from storyend.nn.decoder import DecoderLayer, Memory, next_position, sinusoids, step_layers
from storyend.nn.dropout import Dropout
from storyend.nn.embedding import WordVectors
from storyend.nn.graph import GraphNetwork
from storyend.nn.layout import Layout
from storyend.nn.levels import MultiLevelGraph
from storyend.nn.output import word_losses
from storyend.nn.pointer import Pointer
from storyend.nn.recurrent import Recurrent

_DISTANCES = 4  # sentences further from the end than training ever saw count as the first of four
_TINY = 1e-30


@dataclass(frozen=True)
class Encoded:
    """words: (story, word, width), for the pointer; `present` and `copy_ids` are (story, word)."""

    memories: list[Memory]
    words: Tensor
    present: Tensor
    copy_ids: Tensor

    def select(self, stories: Tensor) -> Encoded:
        memories = [memory.select(stories) for memory in self.memories]
        return Encoded(memories, self.words[stories], self.present[stories], self.copy_ids[stories])


class MgcnNetwork(nn.Module):
    def __init__(self, config: MgcnConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.words = WordVectors(vocabulary_size, width)
        self.dropout = Dropout(config.dropout)
        both = config.bidirectional
        self.lstm = Recurrent("lstm", inputs=width, width=width // (1 + both), both_ways=both)
        later = _graph_network(config) if config.levels else None
        self.graphs = MultiLevelGraph(_graph_network(config), later, width=width, normalise=config.normalise)
        self.distance = WordVectors(_DISTANCES, width) if config.memory == "all" else None
        self.layers = [_decoder_layer(config) for _ in range(config.decoder_layers)]
        self.decoder = nn.ModuleList(self.layers)
        self.norm = nn.LayerNorm(width) if config.normalise else nn.Identity()
        self.output = nn.Linear(width, vocabulary_size)
        if config.tie_embeddings:
            self.output.weight = self.words.weight
        self.pointer = Pointer(width=width) if config.copy_words else None

    def encode(self, plots: Plots, watch: list[Tensor] | None = None) -> Encoded:
        config, sentences, stories = self.config, plots.sentences, plots.stories
        by_story = plots.joined
        story_of_word = by_story.owners
        vectors = self.dropout(self.words(plots.ids))
        words = self.lstm(vectors, sentences).float()
        if config.word_shortcut:
            # The pointer must know which word a node is, which the LSTM would otherwise blur.
            words = words + vectors / 4

        if config.levels:
            heads, levels, grouping = plots.heads, sentences, stories
        else:
            heads = plots.heads - sentences.positions + by_story.positions
            levels, grouping = by_story, Layout(torch.ones_like(stories.lengths), words.device)
        words, summaries = self.graphs(words, heads if config.dependencies else None, levels, grouping, watch)
        words = self.dropout(words)

        distance = (stories.lengths[stories.owners] - 1 - stories.positions)[sentences.owners]
        nodes, layout = words, by_story
        if self.distance:
            nodes = words = words + self.distance(distance.clamp(max=_DISTANCES - 1)) / 4
        elif config.levels:
            handed = torch.arange(len(stories.lengths), device=words.device).repeat_interleave(stories.lengths - 1)
            owners, order = torch.cat([story_of_word[distance == 0], handed]).sort(stable=True)
            nodes = torch.cat([words[distance == 0], summaries]).index_select(0, order)
            layout = Layout(owners.bincount(), words.device)
        memories = [layer.remember(nodes, layout) for layer in self.layers]
        return Encoded(memories, by_story.pad(words), by_story.present, by_story.pad(plots.copy_ids))

    def losses(self, encoded: Encoded, inputs: Tensor, targets: Tensor, endings: Layout) -> Tensor:
        """Teacher forcing: each target's negative log-probability (eq. 20), as (token,)."""
        states = self._embed(inputs, endings.positions)
        for layer, memory in zip(self.layers, encoded.memories, strict=True):
            states = layer(states, endings, memory)
        states = self.norm(states)
        known = targets < self.output.out_features
        losses = word_losses(self.output, states, targets * known)
        if self.pointer is None:
            return losses
        log_gate, shares = self.pointer(endings.pad(states), encoded.words, encoded.present)
        copied = (endings.unpad(shares) * (encoded.copy_ids[endings.owners] == targets[:, None])).sum(dim=1)
        generated: Tensor = (endings.unpad(log_gate) - losses).exp() * known
        return -(generated + copied + _TINY).log()

    def explain(self, plots: Plots, endings: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """For one story: its summary nodes' weights, and each ending's (input, word) attention, over all heads."""
        pooled: list[Tensor] = []
        encoded, attention = self.encode(plots, pooled), []
        for inputs in endings:
            layout, watched = Layout([len(inputs)], inputs.device), list[Tensor]()
            states = self._embed(inputs, layout.positions)
            for layer, memory in zip(self.layers, encoded.memories, strict=True):
                states = layer(states, layout, memory, watched)
            weights = torch.stack(watched).float().mean(dim=0)
            if pooled and not self.distance:
                # The decoder reads earlier sentences only through their summary nodes.
                last, nodes = weights.tensor_split([-len(pooled)], dim=1)
                weights = torch.cat([*(nodes[:, k, None] * own / own.sum() for k, own in enumerate(pooled)), last], 1)
            attention.append(weights)
        return pooled, attention

    def step(self, encoded: Encoded, inputs: Tensor, pasts: list[Tensor], *, extra: int) -> tuple[Tensor, list[Tensor]]:
        """inputs: (story, row). Log-probabilities over the vocabulary and `extra` copied words."""
        states = self._embed(inputs, next_position(inputs, pasts))
        states, grown = step_layers(self.layers, states, pasts, encoded.memories)
        states = self.norm(states)
        logits = self.output(states).float()
        if self.pointer is None:
            return logits.log_softmax(dim=2), grown
        log_gate, shares = self.pointer(states, encoded.words, encoded.present)
        mixed = pad(logits, (0, extra), value=-torch.inf)
        del logits  # fresh memory of this size costs as much as the softmax
        mixed = torch.softmax(mixed, dim=2, out=None if mixed.requires_grad else mixed).mul_(log_gate.exp()[..., None])
        mixed.scatter_add_(2, encoded.copy_ids[:, None].expand_as(shares), shares)
        return mixed.add_(_TINY).log_(), grown

    def _embed(self, inputs: Tensor, positions: Tensor) -> Tensor:
        embedded: Tensor = self.dropout(self.words(inputs) + sinusoids(positions, self.config.width))
        return embedded


def _graph_network(config: MgcnConfig) -> GraphNetwork:
    return GraphNetwork(
        width=config.width,
        layers=config.graph_layers,
        own_weights=config.own_layer_weights,
        attend_each_layer=config.edge_attention == "each_layer",
    )


def _decoder_layer(config: MgcnConfig) -> DecoderLayer:
    return DecoderLayer(
        width=config.width,
        heads=config.heads,
        head_width=config.head_width,
        feed_forward=config.feed_forward,
        dropout=config.dropout,
        norm_first=config.normalise,
    )
