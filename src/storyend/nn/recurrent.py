"""LSTMs and GRUs over sequences that are held end to end."""

from __future__ import annotations

from typing import Literal

import torch
from torch import Tensor, nn

from storyend.nn.layout import Layout


class Recurrent(nn.Module):
    """Steps its cells itself: on a processor, that trains a third faster than a packed `nn.LSTM`."""

    def __init__(self, cell: Literal["lstm", "gru"], *, inputs: int, width: int, both_ways: bool) -> None:
        super().__init__()
        kind = nn.LSTMCell if cell == "lstm" else nn.GRUCell
        self.cells = nn.ModuleList(kind(inputs, width) for _ in range(1 + both_ways))

    def forward(self, tokens: Tensor, layout: Layout) -> Tensor:
        """tokens: (token, inputs). Returns (token, width), twice as wide when run both ways."""
        # With the longest sequence first, those still running at any step are a prefix of the batch.
        rank = layout.lengths.argsort(descending=True, stable=True).argsort()[layout.owners]
        running = layout.present.sum(dim=0)
        step_starts = running.cumsum(0) - running
        steps = (layout.positions, layout.lengths[layout.owners] - 1 - layout.positions)
        outputs = []
        for cell, step in zip(self.cells, steps, strict=False):
            places = step_starts[step] + rank
            by_step = tokens.index_select(0, places.argsort()).split(running.tolist())
            outputs.append(_run(cell, by_step).index_select(0, places))
        return torch.cat(outputs, dim=1)

    def final(self, states: Tensor, layout: Layout) -> Tensor:
        """Each direction's last state, from `forward`'s output: (sequence, width of that output)."""
        ends = layout.lengths.cumsum(0)
        last = (ends - 1, ends - layout.lengths)
        halves = states.chunk(len(self.cells), dim=1)
        return torch.cat([half.index_select(0, rows) for half, rows in zip(halves, last, strict=False)], dim=1)


def _run(cell: nn.Module, steps: tuple[Tensor, ...]) -> Tensor:
    outputs = []
    state: Tensor | tuple[Tensor, ...] | None = None
    for inputs in steps:
        if isinstance(state, tuple):
            state = tuple(part[: len(inputs)] for part in state)
        elif state is not None:
            state = state[: len(inputs)]
        stepped = state = cell(inputs, state)
        outputs.append(stepped[0] if isinstance(stepped, tuple) else stepped)
    return torch.cat(outputs)
