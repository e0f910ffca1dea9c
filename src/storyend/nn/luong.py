"""An LSTM decoder with global attention (Luong et al. 2015)."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from storyend.nn.decoder import Memory
from storyend.nn.layout import Layout


def plain_memory(keys: Tensor, values: Tensor, layout: Layout) -> Memory:
    """A `Memory` with one head. keys, values: (token, width), grouped into stories by `layout`."""
    return Memory(layout.pad(keys)[:, None], layout.pad(values)[:, None], layout.present[:, None, None, :])


def read(queries: Tensor, memory: Memory) -> Tensor:
    """Attends to a memory with one head. queries: (story, position, width). Returns the same shape."""
    return scaled_dot_product_attention(queries[:, None], memory.keys, memory.values, memory.present)[:, 0]


class LuongDecoder(nn.Module):
    """h~ = tanh(W [c; h]), where the context c averages the encoder's states s by softmax(h W' s / sqrt(width))."""

    def __init__(self, *, inputs: int, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.bridge = nn.Linear(width, 2 * layers * width)
        self.lstm = nn.LSTM(inputs, width, layers, batch_first=True, dropout=dropout if layers > 1 else 0)
        self.keys = nn.Linear(width, width, bias=False)
        self.combine = nn.Linear(2 * width, width)

    def remember(self, states: Tensor, layout: Layout) -> Memory:
        """The memory of the encoder's states: (word, width), grouped into stories by `layout`."""
        return plain_memory(self.keys(states), states, layout)

    def begin(self, summary: Tensor) -> Tensor:
        """Maps the encoder's summary (story, width) to the LSTM's initial state: (story, 2, layer, width)."""
        state: Tensor = self.bridge(summary).tanh().view(len(summary), 2, self.lstm.num_layers, -1)
        return state.float()

    def forward(self, tokens: Tensor, layout: Layout, memory: Memory, state: Tensor) -> Tensor:
        """Teacher forcing. tokens: (token, inputs); state: from `begin`. Returns (token, width)."""
        hidden, _ = self._run(layout.pad(tokens), state)
        context = layout.unpad(read(hidden, memory))
        return self._combined(context, layout.unpad(hidden))

    def step(self, tokens: Tensor, memory: Memory, state: Tensor) -> tuple[Tensor, Tensor]:
        """Decodes one more token. tokens: (story, row, inputs); state: (story * row, 2, layer, width)."""
        hidden, state = self._run(tokens.flatten(0, 1)[:, None], state)
        hidden = hidden.view(*tokens.shape[:2], -1)
        return self._combined(read(hidden, memory), hidden), state

    def _run(self, tokens: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        # oneDNN has no bf16 LSTM on most CPUs.
        with torch.autocast(tokens.device.type, enabled=False):
            tokens = tokens.float()
            hidden_and_cell = tuple(state.permute(1, 2, 0, 3).contiguous())  # each (layer, batch, width)
            hidden, last = self.lstm(tokens, hidden_and_cell)
        return hidden, torch.stack(last).permute(2, 0, 1, 3)

    def _combined(self, context: Tensor, hidden: Tensor) -> Tensor:
        combined: Tensor = self.combine(torch.cat([context, hidden], dim=-1)).tanh()
        return combined
