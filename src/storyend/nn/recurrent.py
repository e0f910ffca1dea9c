"""LSTMs and GRUs over concatenated sequences."""

from __future__ import annotations

from typing import Literal

import torch
from torch import Tensor, nn

from storyend.nn.layout import Layout


class Recurrent(nn.Module):
    """One layer, bidirectional if `both_ways`. Looping over cells trains a third faster on a CPU than `nn.LSTM`."""

    def __init__(self, cell: Literal["lstm", "gru"], *, inputs: int, width: int, both_ways: bool) -> None:
        super().__init__()
        cell_class = nn.LSTMCell if cell == "lstm" else nn.GRUCell
        directions = 2 if both_ways else 1
        self.cells = nn.ModuleList(cell_class(inputs, width) for _ in range(directions))

    def forward(self, tokens: Tensor, layout: Layout) -> Tensor:
        """tokens: (token, inputs), grouped into sequences by `layout`. Returns (token, directions * width)."""
        # With the longest sequence first, those still running at any step are a prefix of the batch.
        longest_first = layout.lengths.argsort(descending=True, stable=True)
        batch_rows = longest_first.argsort()[layout.owners]  # (token,)
        batch_sizes = layout.present.sum(dim=0)  # (step,)
        step_starts = batch_sizes.cumsum(0) - batch_sizes
        forward_steps = layout.positions
        backward_steps = layout.lengths[layout.owners] - 1 - layout.positions

        outputs = []
        for cell, steps in zip(self.cells, (forward_steps, backward_steps), strict=False):
            time_major = step_starts[steps] + batch_rows  # each token's index when they are sorted by step
            by_step = tokens.index_select(0, time_major.argsort()).split(batch_sizes.tolist())
            outputs.append(_run(cell, by_step).index_select(0, time_major))
        return torch.cat(outputs, dim=1)

    def final(self, states: Tensor, layout: Layout) -> Tensor:
        """Each direction's last state, given the `states` that `forward` returned: (sequence, directions * width)."""
        ends = layout.lengths.cumsum(0)
        last_tokens, first_tokens = ends - 1, ends - layout.lengths
        directions = states.chunk(len(self.cells), dim=1)
        finals = []
        for direction, rows in zip(directions, (last_tokens, first_tokens), strict=False):
            finals.append(direction.index_select(0, rows))
        return torch.cat(finals, dim=1)


def _run(cell: nn.Module, steps: tuple[Tensor, ...]) -> Tensor:
    """Runs a cell over `steps`, each (running sequence, inputs). An LSTM's state is a tuple, and a GRU's a tensor."""
    outputs = []
    state: Tensor | tuple[Tensor, ...] | None = None
    for inputs in steps:
        if isinstance(state, tuple):
            state = tuple(part[: len(inputs)] for part in state)
        elif state is not None:
            state = state[: len(inputs)]
        new_state = cell(inputs, state)
        outputs.append(new_state[0] if isinstance(new_state, tuple) else new_state)
        state = new_state
    return torch.cat(outputs)
