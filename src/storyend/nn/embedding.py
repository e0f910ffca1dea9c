"""Word vectors."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import nn

from storyend.text.vectors import Vector, table_of


class WordVectors(nn.Embedding):
    """Vectors are stored with norm near 1, which suits a tied output layer, and scaled to variance near 1 on lookup."""

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=self.embedding_dim**-0.5)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return super().forward(input) * float(self.embedding_dim**0.5)

    @torch.no_grad()
    def adopt(self, vectors: dict[str, Vector], words: Sequence[str]) -> None:
        """Copies in pretrained `vectors`. `words` names the rows; a word without a vector keeps its row."""
        rows, table = table_of(vectors, words)
        self.weight[rows] = torch.from_numpy(table) * self.embedding_dim**-0.5
