"""MGCN-DP's encoder: one graph network a sentence, each handing a summary node to the later ones."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from storyend.nn.graph import GraphNetwork, SummaryNode, level_edges
from storyend.nn.layout import Layout


class MultiLevelGraph(nn.Module):
    """Equations 9-17. The first level has its own weights; all later ones share theirs."""

    def __init__(self, first: GraphNetwork, later: GraphNetwork | None, *, width: int, normalise: bool) -> None:
        super().__init__()
        self.first = first
        self.later = later
        self.summary = SummaryNode(width=width) if later else None
        self.norm = nn.LayerNorm(width) if normalise else nn.Identity()

    def forward(
        self, words: Tensor, heads: Tensor | None, levels: Layout, stories: Layout, watch: list[Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        """Encodes words: (word, width), whose `heads` count from the start of their level.

        `levels` lays the words out in levels, and `stories` the levels in stories. Returns the
        words, and the summary nodes as each story's last level leaves them, story by story.
        `watch` gets each level's weights of its words in its summary node.
        """
        first_level = stories.lengths.cumsum(0) - stories.lengths
        active = torch.arange(len(first_level), device=words.device)
        handed = words.new_zeros(len(active), 0, words.shape[1])
        encoded, word_places, left, left_owners = [], [], [], []
        for depth in range(stories.longest):
            places, layout = levels.take(first_level[active] + depth)
            own = torch.arange(len(places), device=words.device)
            arcs = None if heads is None else heads[places] + own - layout.positions
            network = self.later if depth and self.later else self.first
            nodes = torch.cat([words.index_select(0, places), handed.flatten(0, 1)])
            nodes = self.norm(network(nodes, level_edges(layout, arcs, summaries=depth)))

            level_words, summaries = nodes.split([len(places), len(active) * depth])
            goes_on = stories.lengths[active] > depth + 1
            encoded.append(level_words)
            word_places.append(places)
            left.append(summaries[(~goes_on).repeat_interleave(depth)])
            left_owners.append(active[~goes_on].repeat_interleave(depth))
            if self.summary and goes_on.any():
                rows = torch.arange(len(active), device=words.device)
                owners = torch.cat([layout.owners, rows.repeat_interleave(depth)])
                pooled = self.summary(nodes, owners, len(active))
                if watch is not None:
                    watch.append(self.summary.weights(nodes, owners, len(active))[: len(places)])
                handed = torch.cat([handed, pooled[:, None]], dim=1)[goes_on]
            active = active[goes_on]
        return (
            torch.cat(encoded).index_select(0, torch.cat(word_places).argsort()),
            torch.cat(left).index_select(0, torch.cat(left_owners).argsort(stable=True)),
        )
