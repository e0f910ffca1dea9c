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

_DISTANCES = 4  # training stories have four sentences; any earlier one gets the first one's embedding
_TINY = 1e-30  # keeps a logarithm finite


@dataclass(frozen=True)
class Encoded:
    """The encoder's output for a batch of stories.

    Attributes:
        memories: what each decoder layer attends to.
        words: (story, word, width), what the pointer attends to.
        present: (story, word), false at padding.
        copy_ids: (story, word), the output id of each word when it is copied.
    """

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
        lstm_width = width // 2 if config.bidirectional else width
        self.lstm = Recurrent("lstm", inputs=width, width=lstm_width, both_ways=config.bidirectional)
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
        """If `watch` is given, each level's words' weights in its summary node are appended to it."""
        config, sentences, stories = self.config, plots.sentences, plots.stories
        by_story = plots.joined
        vectors = self.dropout(self.words(plots.ids))
        words = self.lstm(vectors, sentences).float()
        if config.word_shortcut:
            # The pointer must know which word a node is, which the LSTM would otherwise blur.
            words = words + vectors / 4

        if config.levels:
            heads, levels, levels_by_story = plots.heads, sentences, stories
        else:  # the whole story is one level
            heads = plots.heads - sentences.positions + by_story.positions
            levels = by_story
            levels_by_story = Layout(torch.ones_like(stories.lengths), words.device)
        words, summaries = self.graphs(words, heads if config.dependencies else None, levels, levels_by_story, watch)
        words = self.dropout(words)

        sentence_distances = stories.lengths[stories.owners] - 1 - stories.positions
        distances = sentence_distances[sentences.owners]  # (word,): how many sentences follow the word's sentence
        if self.distance:
            words = words + self.distance(distances.clamp(max=_DISTANCES - 1)) / 4
        nodes, layout = words, by_story
        if config.levels and not self.distance:
            nodes, layout = _last_level(plots, words, summaries, in_last_sentence=distances == 0)
        memories = [layer.remember(nodes, layout) for layer in self.layers]
        return Encoded(memories, by_story.pad(words), by_story.present, by_story.pad(plots.copy_ids))

    def losses(self, encoded: Encoded, inputs: Tensor, targets: Tensor, endings: Layout) -> Tensor:
        """Teacher forcing: each target's negative log-probability (eq. 20), as (token,)."""
        states = self._embed(inputs, endings.positions)
        for layer, memory in zip(self.layers, encoded.memories, strict=True):
            states = layer(states, endings, memory)
        states = self.norm(states)
        in_vocabulary = targets < self.output.out_features
        losses = word_losses(self.output, states, targets.where(in_vocabulary, 0))
        if self.pointer is None:
            return losses

        log_gate, shares = self.pointer(endings.pad(states), encoded.words, encoded.present)
        is_target = encoded.copy_ids[endings.owners] == targets[:, None]  # (token, story word)
        copy_probability = (endings.unpad(shares) * is_target).sum(dim=1)
        generate_probability: Tensor = (endings.unpad(log_gate) - losses).exp() * in_vocabulary
        return -(generate_probability + copy_probability + _TINY).log()

    def explain(self, plots: Plots, endings: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """For one story and the input ids of its `endings`, returns two lists.

        The first has each summary node's weights on its words. The second has each ending's attention
        (input, story word), averaged over layers and heads.
        """
        pooled: list[Tensor] = []
        encoded = self.encode(plots, pooled)
        attention = []
        for inputs in endings:
            layout = Layout([len(inputs)], inputs.device)
            layer_weights: list[Tensor] = []
            states = self._embed(inputs, layout.positions)
            for layer, memory in zip(self.layers, encoded.memories, strict=True):
                states = layer(states, layout, memory, layer_weights)
            weights = torch.stack(layer_weights).float().mean(dim=0)
            if pooled and not self.distance:
                weights = _spread_over_words(weights, pooled)
            attention.append(weights)
        return pooled, attention

    def step(self, encoded: Encoded, inputs: Tensor, pasts: list[Tensor], *, extra: int) -> tuple[Tensor, list[Tensor]]:
        """inputs: (story, row). Returns log-probabilities over the vocabulary and `extra` copied words, and caches."""
        states = self._embed(inputs, next_position(inputs, pasts))
        states, new_pasts = step_layers(self.layers, states, pasts, encoded.memories)
        states = self.norm(states)
        logits = self.output(states).float()
        if self.pointer is None:
            return logits.log_softmax(dim=2), new_pasts

        log_gate, shares = self.pointer(states, encoded.words, encoded.present)
        mixed = pad(logits, (0, extra), value=-torch.inf)
        del logits  # allocating a tensor of this size costs as much as the softmax, so the rest works in place
        mixed = torch.softmax(mixed, dim=2, out=None if mixed.requires_grad else mixed)
        mixed.mul_(log_gate.exp()[..., None])
        mixed.scatter_add_(2, encoded.copy_ids[:, None].expand_as(shares), shares)
        return mixed.add_(_TINY).log_(), new_pasts

    def _embed(self, inputs: Tensor, positions: Tensor) -> Tensor:
        embedded: Tensor = self.dropout(self.words(inputs) + sinusoids(positions, self.config.width))
        return embedded


def _last_level(plots: Plots, words: Tensor, summaries: Tensor, *, in_last_sentence: Tensor) -> tuple[Tensor, Layout]:
    """The paper's decoder memory: for each story, its last sentence's words and then its summary nodes."""
    sentence_counts = plots.stories.lengths
    summary_owners = torch.arange(len(sentence_counts), device=words.device).repeat_interleave(sentence_counts - 1)
    word_owners = plots.joined.owners[in_last_sentence]
    owners, order = torch.cat([word_owners, summary_owners]).sort(stable=True)
    nodes = torch.cat([words[in_last_sentence], summaries]).index_select(0, order)
    return nodes, Layout(owners.bincount(), words.device)


def _spread_over_words(attention: Tensor, pooled: Sequence[Tensor]) -> Tensor:
    """Turns attention on `_last_level` into attention on all words, by each word's weight in its summary node."""
    on_last_sentence, on_summaries = attention.tensor_split([-len(pooled)], dim=1)
    on_earlier_sentences = []
    for sentence, weights in enumerate(pooled):
        on_earlier_sentences.append(on_summaries[:, sentence, None] * weights / weights.sum())
    return torch.cat([*on_earlier_sentences, on_last_sentence], dim=1)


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
