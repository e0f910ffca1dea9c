"""Attention-weighted graph convolutions over sparse graphs (Huang et al. 2021)."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from storyend.nn.layout import Layout

_CHUNK_EDGES = 256


@dataclass(frozen=True)
class Edges:
    """Directed edges, sorted by target. `targets` and `sources` are (edge,); node i's edges start at `offsets[i]`."""

    targets: Tensor
    sources: Tensor
    offsets: Tensor

    @classmethod
    def of(cls, targets: Tensor, sources: Tensor, *, nodes: int) -> Edges:
        order = targets.argsort(stable=True)
        counts = targets.bincount(minlength=nodes)
        return cls(targets[order], sources[order], counts.cumsum(0) - counts)

    def weigh(self, targets: Tensor, sources: Tensor, score: nn.Module) -> Tensor:
        """Attention weights (edge,), from the nodes' projections as targets and as sources, each (node, width)."""
        # Chunks stay in the CPU's cache. They gain nothing in training, which keeps them all for the backward pass.
        size = _CHUNK_EDGES if targets.is_cpu and not targets.requires_grad else len(self.targets)
        scores = []
        for target_ids, source_ids in zip(self.targets.split(size), self.sources.split(size), strict=True):
            hidden = targets.index_select(0, target_ids).add_(sources.index_select(0, source_ids)).relu_()
            scores.append(score(hidden))
            del hidden  # so that the next chunk reuses its memory
        return grouped_softmax(torch.cat(scores).squeeze(1), self.targets, len(targets))

    def deliver(self, messages: Tensor, weights: Tensor) -> Tensor:
        """Each node's weighted sum of its neighbours' messages: (node, width)."""
        # `embedding_bag` sums rows by index without copying a row for every edge.
        return functional.embedding_bag(self.sources, messages, self.offsets, mode="sum", per_sample_weights=weights)


@dataclass(frozen=True)
class Cliques:
    """Fully connected graphs, with the interface of `Edges`. Dense matrices are faster here than a list of edges."""

    graphs: Layout

    def weigh(self, targets: Tensor, sources: Tensor, score: nn.Module) -> Tensor:
        """Attention weights (graph, target, source), padded with zeros."""
        sizes = self.graphs.lengths.tolist()
        padded = []
        # One graph at a time, so that its (node, node, width) tensor stays in the CPU's cache.
        for graph_targets, graph_sources in zip(targets.split(sizes), sources.split(sizes), strict=True):
            scores = score((graph_targets[:, None] + graph_sources).relu_()).squeeze(2)
            weights = scores.float().softmax(dim=1)
            padding = self.graphs.longest - len(weights)
            padded.append(functional.pad(weights, (0, padding, 0, padding)))
        return torch.stack(padded)

    def deliver(self, messages: Tensor, weights: Tensor) -> Tensor:
        return self.graphs.unpad(weights @ self.graphs.pad(messages))


def grouped_softmax(scores: Tensor, groups: Tensor, count: int) -> Tensor:
    """A softmax of scores (item,) within each of `count` groups. groups: (item,), each item's group."""
    scores = scores.float()
    maxima = scores.new_zeros(count).scatter_reduce(0, groups, scores.detach(), "amax", include_self=False)
    exponentials = (scores - maxima[groups]).exp()
    totals = exponentials.new_zeros(count).index_add(0, groups, exponentials)
    return exponentials / totals.index_select(0, groups)


class EdgeAttention(nn.Module):
    """alpha_ij = softmax over i's neighbours j of w . relu(W [h_i; h_j] + b) (eq. 5-6, 14-15).

    W is linear, so each node is projected once, and the two halves are added on the edges.
    """

    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.target = nn.Linear(width, width)
        self.source = nn.Linear(width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, nodes: Tensor, edges: Edges | Cliques) -> Tensor:
        """nodes: (node, width). Returns a weight for each edge."""
        return edges.weigh(self.target(nodes), self.source(nodes), self.score)


class GraphNetwork(nn.Module):
    """Layers of h_i = relu(h_i + sum_j alpha_ij (W h_j + b)) (eq. 7, 16)."""

    def __init__(self, *, width: int, layers: int, own_weights: bool, attend_each_layer: bool) -> None:
        """Without `own_weights` the layers share one W; without `attend_each_layer` they share the first's alpha."""
        super().__init__()
        self.layers = layers
        self.attend_each_layer = attend_each_layer
        self.attention = EdgeAttention(width=width)
        self.messages = nn.ModuleList(nn.Linear(width, width) for _ in range(layers if own_weights else 1))

    def forward(self, nodes: Tensor, edges: Edges | Cliques) -> Tensor:
        """nodes: (node, width). Returns the same shape."""
        for layer in range(self.layers):
            if layer == 0 or self.attend_each_layer:
                weights = self.attention(nodes, edges)
            linear = self.messages[layer % len(self.messages)]
            messages = linear(nodes).float()
            nodes = (nodes + edges.deliver(messages, weights)).relu_()
        return nodes


class SummaryNode(nn.Module):
    """Pools a level's nodes into the node that later levels receive (eq. 11-12)."""

    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.salience = nn.Linear(width, 1, bias=False)  # a bias would cancel in the softmax

    def forward(self, nodes: Tensor, owners: Tensor, stories: int) -> Tensor:
        """nodes: (node, width); owners: (node,), each node's story. Returns (story, width)."""
        weights = self.weights(nodes, owners, stories)
        pooled = weights.new_zeros(stories, nodes.shape[1])
        return pooled.index_add(0, owners, weights[:, None] * nodes)

    def weights(self, nodes: Tensor, owners: Tensor, stories: int) -> Tensor:
        """(node,): each node's share of its story's summary."""
        return grouped_softmax(self.salience(nodes).squeeze(1), owners, stories)


def level_edges(words: Layout, heads: Tensor | None, *, summaries: int) -> Edges | Cliques:
    """The graphs of one level. Its nodes are all the words, followed by each story's summary nodes.

    Args:
        words: groups the level's words into stories.
        heads: (word,), the node of each word's head. `None` joins each word to every word of its sentence.
        summaries: the number of summary nodes in each story. They are joined to all of that story's nodes.
    """
    if heads is None and not summaries:
        return Cliques(words)
    stories, word_count = len(words.lengths), len(words.owners)
    word_nodes = torch.arange(word_count, device=words.owners.device)
    summary_nodes = word_count + torch.arange(stories * summaries, device=word_nodes.device).view(stories, summaries)

    # Each entry is (targets, sources).
    if heads is None:
        neighbours, by_word = words.take(words.owners)
        edges = [(by_word.owners, neighbours)]
    else:
        dependents = word_nodes[heads != word_nodes]
        governors = heads[dependents]
        edges = [(word_nodes, word_nodes), (dependents, governors), (governors, dependents)]

    word_ends = word_nodes.repeat_interleave(summaries)
    summary_ends = summary_nodes[words.owners].flatten()
    edges += [(word_ends, summary_ends), (summary_ends, word_ends)]

    summary_targets = summary_nodes.repeat_interleave(summaries, dim=1).flatten()
    summary_sources = summary_nodes.repeat(1, summaries).flatten()
    edges.append((summary_targets, summary_sources))

    targets, sources = zip(*edges, strict=True)
    return Edges.of(torch.cat(targets), torch.cat(sources), nodes=word_count + summary_nodes.numel())
