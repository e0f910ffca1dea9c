"""IE+MSA (Guan, Wang and Huang 2019): incremental encoding, with attention to states and to knowledge."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Any, Self

import torch
from pydantic import Field
from torch import Tensor, nn

from storyend.files.knowledge import Files, Triple, read_triples
from storyend.models.base import Loader, Loss
from storyend.models.writers.word_network import Context, Plots, WordConfig, WordNetwork
from storyend.models.writers.word_writer import Batch, WordWriter
from storyend.nn.decoder import Memory
from storyend.nn.graph import grouped_softmax
from storyend.nn.layout import Layout
from storyend.nn.luong import plain_memory, read
from storyend.nn.output import word_losses
from storyend.records import Story
from storyend.text.stories import fingerprint
from storyend.text.vocabulary import START

log = logging.getLogger(__name__)
_RELATIONS = 64  # 0 is none, and 1 joins each word to itself, so that every word has a graph


class IeMsaConfig(WordConfig):
    width: int = Field(200, ge=2, multiple_of=2)
    hidden: int = Field(512, ge=1)
    layers: int = Field(2, ge=1)
    knowledge: Files = Field(default_factory=list, exclude=True)  # the checkpoint holds the triples themselves
    triples: int = Field(10, ge=1)


class GraphVectors(nn.Module):
    """g(x) = sum_i a_i [h_i; t_i] over x's triples, where a = softmax((W r) . tanh(W' h + W'' t))."""

    table: Tensor  # (word, triple, relation and tail)

    def __init__(self, *, words: int, width: int, triples: int) -> None:
        super().__init__()
        table = torch.zeros(words, triples + 1, 2, dtype=torch.int32)
        table[:, 0, 0], table[:, 0, 1] = 1, torch.arange(words)
        self.register_buffer("table", table)
        self.relations = nn.Embedding(_RELATIONS, width)
        self.pair = nn.Linear(2 * width, width, bias=False)

    def forward(self, ids: Tensor, words: nn.Module) -> Tensor:
        """(token,) to (token, 2 * width). Each different word is worked out once."""
        heads, places = ids.unique(return_inverse=True)
        table = self.table[heads].long()
        owners, slots = table[..., 0].nonzero(as_tuple=True)
        relations, tails = table[owners, slots].unbind(1)
        pairs = torch.cat([words(heads[owners]), words(tails)], dim=1)
        scores = (self.relations(relations) * self.pair(pairs).tanh()).sum(dim=1) * self.pair.out_features**-0.5
        weighted = grouped_softmax(scores, owners, len(heads))[:, None] * pairs
        return pairs.new_zeros(len(heads), pairs.shape[1]).index_add(0, owners, weighted).index_select(0, places)


class IeMsaNetwork(WordNetwork):
    """One LSTM reads every sentence and writes the ending. Its state is (story, layer and part, hidden)."""

    def __init__(self, config: IeMsaConfig, vocabulary_size: int) -> None:
        super().__init__(config, vocabulary_size, config.hidden)
        width, hidden = config.width, config.hidden
        self.graphs = GraphVectors(words=vocabulary_size, width=width, triples=config.triples)
        self.cells = nn.ModuleList(nn.LSTMCell(hidden if k else width + hidden, hidden) for k in range(config.layers))
        # The context is a linear map of both readings, so each source is mapped once, before it is read.
        self.from_states = nn.Linear(hidden, 2 * hidden, bias=False)
        self.from_graphs = nn.Linear(2 * width, 2 * hidden, bias=False)

    def encode(self, plots: Plots) -> Context:
        return self.read_plots(plots)[0]

    def read_plots(self, plots: Plots) -> tuple[Context, Tensor, Tensor]:
        """Also the states that predict the words of each sentence but the first, and those words."""
        stories, graphs = plots.stories, self.graphs(plots.ids, self.words)
        count, last = len(stories.lengths), stories.lengths.cumsum(0) - 1
        state = graphs.new_zeros(count, 2 * len(self.cells), self.config.hidden)
        memories: list[Memory] = []
        predicting, targets = [], []
        # Stories end together, so a shorter one waits on its first sentence with its state held at nothing.
        for back in reversed(range(stories.longest)):
            places, words = plots.sentences.take(last - (stories.lengths - 1).clamp(max=back))
            ids, follows = plots.ids[places], stories.lengths > back + 1
            inputs = torch.cat([ids.new_full((count, 1), START), words.pad(ids)], dim=1)
            states = self._run(self.embed(inputs), memories, state * follows[:, None, None], follows)
            state = states[torch.arange(count), words.lengths]
            tops = states[:, :, -2]
            predicting.append(words.unpad(tops[:, :-1])[follows[words.owners]])
            targets.append(ids[follows[words.owners]])
            sources = (self.from_states(words.unpad(tops[:, 1:])), self.from_graphs(graphs.index_select(0, places)))
            memories = [
                plain_memory(keys, values, words) for keys, values in (own.float().chunk(2, 1) for own in sources)
            ]
        return Context(memories, (state,)), torch.cat(predicting), torch.cat(targets)

    def decode(self, context: Context, inputs: Tensor, endings: Layout) -> Tensor:
        states = self._run(endings.pad(self.embed(inputs)), context.memories, context.vectors[0])
        tops: Tensor = self.dropout(endings.unpad(states[:, :, -2]))
        return tops

    def advance(self, context: Context, inputs: Tensor, pasts: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        parts = self._cell(self.embed(inputs), context.memories, list((pasts or context.vectors)[0].unbind(1)))
        return parts[-2].view(*inputs.shape, -1), [torch.stack(parts, dim=1)]

    def _run(self, inputs: Tensor, memories: list[Memory], state: Tensor, reads: Tensor | None = None) -> Tensor:
        parts, states = list(state.unbind(1)), []
        for tokens in inputs.split(1, dim=1):
            parts = self._cell(tokens, memories, parts, reads)
            states += parts
        return torch.stack(states, dim=1).view(len(state), -1, *state.shape[1:])

    def _cell(
        self, tokens: Tensor, memories: list[Memory], parts: list[Tensor], reads: Tensor | None = None
    ) -> list[Tensor]:
        """tokens: (story, row, width). The last state asks the previous sentence for its context."""
        query = parts[-2].reshape(*tokens.shape[:2], -1)
        context = sum((read(query, memory) for memory in memories), torch.zeros_like(query))
        if reads is not None:
            context = context * reads[:, None, None]
        inputs, grown = torch.cat([tokens, context], dim=2).flatten(0, 1), []
        for index, cell in enumerate(self.cells):
            grown += [part.float() for part in cell(inputs, (parts[2 * index], parts[2 * index + 1]))]
            inputs = grown[-2]
        return grown


class IeMsa(WordWriter):
    Config = IeMsaConfig
    Network = IeMsaNetwork
    settled_by_prepare = (*WordWriter.settled_by_prepare, "triples")
    config: IeMsaConfig

    @classmethod
    def prepare(cls, config: IeMsaConfig, records: Sequence[Story], load: Loader) -> Self:
        triples = read_triples(config.knowledge)
        model = super().prepare(config, records, load)
        if not model._learn(triples):
            log.warning("no triple joins two words of the stories, so none is used. Pass --set knowledge=FILE.")
        return model

    def _learn(self, triples: Sequence[Triple]) -> int:
        ids, table = self.vocabulary.ids, self.network.graphs.table
        relations: dict[str, int] = {}
        graphs: dict[int, list[tuple[int, int]]] = {}
        for head, relation, tail in dict.fromkeys(triples):
            if head in ids and tail in ids:
                number = relations.setdefault(relation, min(len(relations) + 2, _RELATIONS - 1))
                graphs.setdefault(ids[head], []).append((number, ids[tail]))
        for word, graph in graphs.items():
            kept = graph[: self.config.triples]
            table[word, 1 : len(kept) + 1] = torch.tensor(kept)
        return len(graphs)

    def provenance(self) -> dict[str, Any]:
        triples = self.network.graphs.table[:, 1:].flatten(0, 1)
        return super().provenance() | {"knowledge data": fingerprint(triples[triples[:, 0] > 0].tolist())}

    def forward(self, batch: Batch, step: int) -> dict[str, Loss]:
        """In training every word of the second sentence and on counts alike. Validation goes by the ending."""
        context, states, targets = self.network.read_plots(batch.plots)
        losses = self.network.losses(context, batch.inputs, batch.targets, batch.endings)
        if not self.training:
            return {"words": Loss(losses.sum(), len(losses))}
        count = len(losses) + len(targets)
        plot = word_losses(self.network.output, self.network.dropout(states), targets)
        return {"ending": Loss(losses.sum(), count), "plot": Loss(plot.sum(), count)}
