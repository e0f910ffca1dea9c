"""MGCN-DP's encoder: one graph per sentence, each of which passes a summary node to the later ones."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from storyend.nn.graph import GraphNetwork, SummaryNode, level_edges
from storyend.nn.layout import Layout


class MultiLevelGraph(nn.Module):
    """Huang et al. 2021, eq. 9-17. The first level uses the network `first`, and all others share `later`."""

    def __init__(self, first: GraphNetwork, later: GraphNetwork | None, *, width: int, normalise: bool) -> None:
        super().__init__()
        self.first = first
        self.later = later
        self.summary = SummaryNode(width=width) if later else None
        self.norm = nn.LayerNorm(width) if normalise else nn.Identity()

    def forward(
        self, words: Tensor, heads: Tensor | None, levels: Layout, stories: Layout, watch: list[Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        """Encodes the stories level by level. A level is usually a sentence.

        Args:
            words: (word, width).
            heads: (word,), each word's head, counted from the start of its level. `None` joins all of a level's words.
            levels: groups the words into levels.
            stories: groups the levels into stories.
            watch: if given, each level's words' weights in its summary node are appended to it.

        Returns the encoded words (word, width), and the summary nodes (node, width) as they leave each story's
        last level, in story order.
        """
        device = words.device
        first_level = stories.lengths.cumsum(0) - stories.lengths
        active = torch.arange(len(first_level), device=device)  # the stories that have a level at this depth
        summaries = words.new_zeros(len(active), 0, words.shape[1])  # (active story, earlier level, width)
        encoded_words, word_indices = [], []
        final_summaries, summary_owners = [], []
        for depth in range(stories.longest):
            indices, layout = levels.take(first_level[active] + depth)
            head_nodes = None
            if heads is not None:
                level_starts = torch.arange(len(indices), device=device) - layout.positions
                head_nodes = heads[indices] + level_starts
            network = self.later if depth and self.later else self.first
            nodes = torch.cat([words.index_select(0, indices), summaries.flatten(0, 1)])
            nodes = self.norm(network(nodes, level_edges(layout, head_nodes, summaries=depth)))

            level_words, level_summaries = nodes.split([len(indices), len(active) * depth])
            encoded_words.append(level_words)
            word_indices.append(indices)

            continues = stories.lengths[active] > depth + 1
            ends = ~continues
            final_summaries.append(level_summaries[ends.repeat_interleave(depth)])
            summary_owners.append(active[ends].repeat_interleave(depth))

            if self.summary and continues.any():
                rows = torch.arange(len(active), device=device)
                owners = torch.cat([layout.owners, rows.repeat_interleave(depth)])
                pooled = self.summary(nodes, owners, len(active))
                if watch is not None:
                    weights = self.summary.weights(nodes, owners, len(active))
                    watch.append(weights[: len(indices)])
                summaries = torch.cat([summaries, pooled[:, None]], dim=1)[continues]
            active = active[continues]

        word_order = torch.cat(word_indices).argsort()
        story_order = torch.cat(summary_owners).argsort(stable=True)
        return (
            torch.cat(encoded_words).index_select(0, word_order),
            torch.cat(final_summaries).index_select(0, story_order),
        )
