"""Attention-weighted graph convolutions on the edges that exist (Huang et al. 2021)."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from storyend.nn.layout import Layout

_PIECE = 256  # edges


@dataclass(frozen=True)
class Edges:
    """Directed edges, sorted by target; node i's are those from `offsets[i]` on."""

    targets: Tensor
    sources: Tensor
    offsets: Tensor

    @classmethod
    def of(cls, targets: Tensor, sources: Tensor, *, nodes: int) -> Edges:
        order = targets.argsort(stable=True)
        counts = targets.bincount(minlength=nodes)
        return cls(targets[order], sources[order], counts.cumsum(0) - counts)

    def weigh(self, targets: Tensor, sources: Tensor, score: nn.Module) -> Tensor:
        # In pieces that stay in the processor's cache, unless a gradient needs them all kept anyway.
        size = _PIECE if targets.is_cpu and not targets.requires_grad else len(self.targets)
        pieces = zip(self.targets.split(size), self.sources.split(size), strict=True)
        scores = [score(targets.index_select(0, i).add_(sources.index_select(0, j)).relu_()) for i, j in pieces]
        return grouped_softmax(torch.cat(scores).squeeze(1), self.targets, len(targets))

    def deliver(self, messages: Tensor, weights: Tensor) -> Tensor:
        # A weighted sum of rows by index, without a copy of the row for every edge.
        return functional.embedding_bag(self.sources, messages, self.offsets, mode="sum", per_sample_weights=weights)


@dataclass(frozen=True)
class Cliques:
    """Every node joined to all of its graph. With that many edges, matrices are faster than a list."""

    graphs: Layout

    def weigh(self, targets: Tensor, sources: Tensor, score: nn.Module) -> Tensor:
        # A graph at a time, so that its (node, node, width) stays in the processor's cache.
        sizes, most = self.graphs.lengths.tolist(), self.graphs.longest
        pairs = zip(targets.split(sizes), sources.split(sizes), strict=True)
        weights = (score((own[:, None] + others).relu_()).squeeze(2).float().softmax(dim=1) for own, others in pairs)
        return torch.stack([functional.pad(own, (0, most - len(own)) * 2) for own in weights])

    def deliver(self, messages: Tensor, weights: Tensor) -> Tensor:
        return self.graphs.unpad(weights @ self.graphs.pad(messages))


def grouped_softmax(scores: Tensor, groups: Tensor, count: int) -> Tensor:
    """A softmax within each of `count` groups."""
    scores = scores.float()
    top = scores.new_zeros(count).scatter_reduce(0, groups, scores.detach(), "amax", include_self=False)
    raised = (scores - top[groups]).exp()
    return raised / raised.new_zeros(count).index_add(0, groups, raised).index_select(0, groups)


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
            messages = self.messages[layer % len(self.messages)](nodes).float()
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
        return grouped_softmax(self.salience(nodes).squeeze(1), owners, stories)


def level_edges(words: Layout, heads: Tensor | None, *, summaries: int) -> Edges | Cliques:
    """The graphs of one level. Its nodes are all the words, then each story's summary nodes.

    heads: (word,), each word's head as a node; `None` joins every word to all of its sentence.
    """
    if heads is None and not summaries:
        return Cliques(words)
    stories, count = len(words.lengths), len(words.owners)
    own = torch.arange(count, device=words.owners.device)
    if heads is None:
        neighbours, layout = words.take(words.owners)
        pairs = [(layout.owners, neighbours)]
    else:
        tails = own[heads != own]
        pairs = [(own, own), (tails, heads[tails]), (heads[tails], tails)]
    pooled = count + torch.arange(stories * summaries, device=own.device).view(stories, summaries)
    spokes = (own.repeat_interleave(summaries), pooled[words.owners].flatten())
    among = (pooled.repeat_interleave(summaries, dim=1).flatten(), pooled.repeat(1, summaries).flatten())
    targets, sources = zip(*pairs, spokes, spokes[::-1], among, strict=True)
    return Edges.of(torch.cat(targets), torch.cat(sources), nodes=count + pooled.numel())
