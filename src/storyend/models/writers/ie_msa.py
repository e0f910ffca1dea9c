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
_RELATIONS = 64  # 0 is an empty slot, and 1 joins each word to itself, so that every word has a graph
_TOP = -2  # among the parts of the LSTM's state, the top layer's hidden state


class IeMsaConfig(WordConfig):
    width: int = Field(200, ge=2, multiple_of=2)
    hidden: int = Field(512, ge=1)
    layers: int = Field(2, ge=1)
    knowledge: Files = Field(default_factory=list, exclude=True)  # the checkpoint holds the triples themselves
    triples: int = Field(10, ge=1)


class GraphVectors(nn.Module):
    """Graph attention over a word's knowledge triples (head h, relation r, tail t).

    g(x) = sum_i a_i [h_i; t_i] over the triples of x, where a = softmax((W r) . tanh(W' h + W'' t)).
    """

    table: Tensor  # (word, triple, relation and tail)

    def __init__(self, *, words: int, width: int, triples: int) -> None:
        super().__init__()
        table = torch.zeros(words, triples + 1, 2, dtype=torch.int32)
        table[:, 0, 0] = 1
        table[:, 0, 1] = torch.arange(words)
        self.register_buffer("table", table)
        self.relations = nn.Embedding(_RELATIONS, width)
        self.pair = nn.Linear(2 * width, width, bias=False)

    def forward(self, ids: Tensor, words: nn.Module) -> Tensor:
        """ids: (token,), embedded by `words`. Returns (token, 2 * width), computing each distinct word once."""
        heads, rows = ids.unique(return_inverse=True)
        table = self.table[heads].long()
        owners, slots = table[..., 0].nonzero(as_tuple=True)  # each triple's head, and its slot in the table
        relations, tails = table[owners, slots].unbind(1)
        pairs = torch.cat([words(heads[owners]), words(tails)], dim=1)  # (triple, 2 * width)
        scores = (self.relations(relations) * self.pair(pairs).tanh()).sum(dim=1) * self.pair.out_features**-0.5
        weighted = grouped_softmax(scores, owners, len(heads))[:, None] * pairs
        vectors = pairs.new_zeros(len(heads), pairs.shape[1]).index_add(0, owners, weighted)
        return vectors.index_select(0, rows)


class IeMsaNetwork(WordNetwork):
    """One LSTM encodes each sentence in turn, attending to the previous one, and then decodes the ending.

    Its state is (story, part, hidden), where the parts are each layer's hidden state and cell state, in that order.
    """

    def __init__(self, config: IeMsaConfig, vocabulary_size: int) -> None:
        super().__init__(config, vocabulary_size, config.hidden)
        width, hidden = config.width, config.hidden
        self.graphs = GraphVectors(words=vocabulary_size, width=width, triples=config.triples)
        input_widths = [width + hidden] + [hidden] * (config.layers - 1)
        self.cells = nn.ModuleList(nn.LSTMCell(inputs, hidden) for inputs in input_widths)
        # The context is linear in both attention outputs, so each source is projected once, before attention.
        self.from_states = nn.Linear(hidden, 2 * hidden, bias=False)
        self.from_graphs = nn.Linear(2 * width, 2 * hidden, bias=False)

    def encode(self, plots: Plots) -> Context:
        return self.read_plots(plots)[0]

    def read_plots(self, plots: Plots) -> tuple[Context, Tensor, Tensor]:
        """Returns the context, the states that predict the words of all sentences but the first, and those words."""
        stories = plots.stories
        graphs = self.graphs(plots.ids, self.words)
        story_count = len(stories.lengths)
        last_sentences = stories.lengths.cumsum(0) - 1
        state = graphs.new_zeros(story_count, 2 * len(self.cells), self.config.hidden)
        memories: list[Memory] = []
        predictors, targets = [], []
        # Stories are aligned at their ends. A shorter one repeats its first sentence, from a zero state, until then.
        for distance in reversed(range(stories.longest)):
            sentences = last_sentences - (stories.lengths - 1).clamp(max=distance)
            indices, words = plots.sentences.take(sentences)
            ids = plots.ids[indices]
            has_previous = stories.lengths > distance + 1
            inputs = torch.cat([ids.new_full((story_count, 1), START), words.pad(ids)], dim=1)
            states = self._run(self.embed(inputs), memories, state * has_previous[:, None, None], has_previous)
            state = states[torch.arange(story_count), words.lengths]

            outputs = states[:, :, _TOP]  # (story, position, hidden)
            is_predicted = has_previous[words.owners]
            predictors.append(words.unpad(outputs[:, :-1])[is_predicted])
            targets.append(ids[is_predicted])

            from_states = self.from_states(words.unpad(outputs[:, 1:]))
            from_graphs = self.from_graphs(graphs.index_select(0, indices))
            memories = []
            for source in (from_states, from_graphs):
                keys, values = source.float().chunk(2, dim=1)
                memories.append(plain_memory(keys, values, words))
        return Context(memories, (state,)), torch.cat(predictors), torch.cat(targets)

    def decode(self, context: Context, inputs: Tensor, endings: Layout) -> Tensor:
        states = self._run(endings.pad(self.embed(inputs)), context.memories, context.vectors[0])
        outputs: Tensor = self.dropout(endings.unpad(states[:, :, _TOP]))
        return outputs

    def advance(self, context: Context, inputs: Tensor, pasts: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        state = pasts[0] if pasts else context.vectors[0]
        parts = self._cell(self.embed(inputs), context.memories, list(state.unbind(1)))
        return parts[_TOP].view(*inputs.shape, -1), [torch.stack(parts, dim=1)]

    def _run(self, inputs: Tensor, memories: list[Memory], state: Tensor, attends: Tensor | None = None) -> Tensor:
        """inputs: (story, position, width). Returns the state after each token: (story, position, part, hidden)."""
        parts = list(state.unbind(1))
        states = []
        for tokens in inputs.split(1, dim=1):
            parts = self._cell(tokens, memories, parts, attends)
            states += parts
        return torch.stack(states, dim=1).view(len(state), -1, *state.shape[1:])

    def _cell(
        self, tokens: Tensor, memories: list[Memory], parts: list[Tensor], attends: Tensor | None = None
    ) -> list[Tensor]:
        """One step, in which the top hidden state queries the previous sentence's `memories` for a context.

        tokens: (story, row, width). attends: (story,), false where the context is to be zero.
        """
        query = parts[_TOP].reshape(*tokens.shape[:2], -1)
        context = torch.zeros_like(query)
        for memory in memories:
            context = context + read(query, memory)
        if attends is not None:
            context = context * attends[:, None, None]
        inputs = torch.cat([tokens, context], dim=2).flatten(0, 1)
        new_parts = []
        for layer, cell in enumerate(self.cells):
            hidden, cell_state = cell(inputs, (parts[2 * layer], parts[2 * layer + 1]))
            inputs = hidden.float()
            new_parts += [inputs, cell_state.float()]
        return new_parts


class IeMsa(WordWriter):
    Config = IeMsaConfig
    Network = IeMsaNetwork
    settled_by_prepare = (*WordWriter.settled_by_prepare, "triples")
    config: IeMsaConfig

    @classmethod
    def prepare(cls, config: IeMsaConfig, records: Sequence[Story], load: Loader) -> Self:
        triples = read_triples(config.knowledge)
        model = super().prepare(config, records, load)
        if not model._store_triples(triples):
            log.warning("no triple joins two words of the stories, so none is used. Pass --set knowledge=FILE.")
        return model

    def _store_triples(self, triples: Sequence[Triple]) -> int:
        """Stores the triples whose head and tail are in the vocabulary. Returns how many words have any."""
        ids, table = self.vocabulary.ids, self.network.graphs.table
        relations: dict[str, int] = {}
        graphs: dict[int, list[tuple[int, int]]] = {}
        for head, relation, tail in dict.fromkeys(triples):
            if head in ids and tail in ids:
                next_number = min(len(relations) + 2, _RELATIONS - 1)
                number = relations.setdefault(relation, next_number)
                graphs.setdefault(ids[head], []).append((number, ids[tail]))
        for word, graph in graphs.items():
            kept = graph[: self.config.triples]
            table[word, 1 : len(kept) + 1] = torch.tensor(kept)
        return len(graphs)

    def provenance(self) -> dict[str, Any]:
        triples = self.network.graphs.table[:, 1:].flatten(0, 1)
        return super().provenance() | {"knowledge data": fingerprint(triples[triples[:, 0] > 0].tolist())}

    def forward(self, batch: Batch, step: int) -> dict[str, Loss]:
        """Training weighs every word from the second sentence on equally. Validation scores only the ending."""
        context, states, targets = self.network.read_plots(batch.plots)
        losses = self.network.losses(context, batch.inputs, batch.targets, batch.endings)
        if not self.training:
            return {"words": Loss(losses.sum(), len(losses))}
        count = len(losses) + len(targets)
        plot_losses = word_losses(self.network.output, self.network.dropout(states), targets)
        return {"ending": Loss(losses.sum(), count), "plot": Loss(plot_losses.sum(), count)}
