"""Attention for transformers' causal models, under which a story's endings grow as one tree.

The network is handed the new tokens end to end, as if they were one sequence, and only attention
knows better. So a story is encoded once, endings that begin alike are computed once, and an ending
that is finished costs nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

from storyend.nn.layout import Layout, pack

ATTENTION = "storyend"
# (layer, queries, keys, values, scale) to outputs, each tensor (token, head, head width).
Attend = Callable[[int, Tensor, Tensor, Tensor, float | None], Tensor]
_SPARE = 100  # slots that a story's memory grows by


def use_trees(network: Any) -> bool:
    """Switches a network to this attention, if attention is all that mixes its tokens."""
    from transformers import AttentionInterface

    kinds = set(getattr(network.config, "layer_types", None) or ())
    mixers = any(isinstance(module, torch.nn.Conv1d) or hasattr(module, "sinks") for module in network.modules())
    if mixers or not kinds <= {"full_attention", "sliding_attention"} or not network.is_backend_compatible():
        return False
    AttentionInterface.register(ATTENTION, _attention)
    network.set_attn_implementation(ATTENTION)
    return True


def _attention(module: Any, query: Tensor, key: Tensor, value: Tensor, *_: Any, **options: Any) -> tuple[Tensor, None]:
    parts = (part[0].transpose(0, 1) for part in (query, key, value))
    return options["attend"](module.layer_idx, *parts, options.get("scaling"))[None], None


def run(network: Any, ids: Tensor, positions: Tensor, attend: Attend, keep: Tensor | int = 0, **options: Any) -> Any:
    return network(
        input_ids=ids[None],
        position_ids=positions[None],
        use_cache=False,
        logits_to_keep=keep,
        attend=attend,
        **options,
    )


def within(layout: Layout) -> Attend:
    """Causal attention inside each sequence."""

    def attend(layer: int, queries: Tensor, keys: Tensor, values: Tensor, scale: float | None) -> Tensor:
        q, k, v = (layout.pad(part).transpose(1, 2) for part in (queries, keys, values))
        read = scaled_dot_product_attention(q, k, v, is_causal=True, scale=scale, enable_gqa=True)
        return layout.unpad(read.transpose(1, 2))

    return attend


def shared(layout: Layout, own: Tensor, places: Tensor) -> Attend:
    """As `within`, where only the tokens at `own` are computed, and `places` gives each token one of them."""

    def attend(layer: int, queries: Tensor, keys: Tensor, values: Tensor, scale: float | None) -> Tensor:
        q, k, v = (part.index_select(0, places) for part in (queries, keys, values))
        return within(layout)(layer, q, k, v, scale).index_select(0, own)

    return attend


class Trees:
    """`logits` is (tip, token). At first each prompt is one tip."""

    def __init__(self, network: Any, prompts: Sequence[Sequence[int]]) -> None:
        self.network = network
        ids, layout = pack(prompts, network.device)
        self.owners = torch.arange(len(prompts), device=ids.device)
        self.positions = self.filled = layout.lengths
        self.visible = layout.present  # (tip, slot): the prompt, and the tip's own ancestors
        self.memories: dict[int, list[Tensor]] = {}  # keys and values: (story, head, slot, head width)

        def attend(layer: int, queries: Tensor, keys: Tensor, values: Tensor, scale: float | None) -> Tensor:
            self.memories[layer] = [layout.pad(part).transpose(1, 2) for part in (keys, values)]
            return within(layout)(layer, queries, keys, values, scale)

        self.logits: Tensor = run(network, ids, layout.positions, attend, layout.lengths.cumsum(0) - 1).logits[0]

    def fork(self) -> Trees:
        """Forks share the prompts' memory, and each writes over the slots of the one before."""
        return copy(self)

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        """The new tips: each a token after one of the last tips. They come story by story."""
        owners = self.owners = self.owners[parents]
        layout = Layout(owners.bincount(minlength=len(self.filled)), owners.device)
        slots = self.filled[owners] + layout.positions
        self.filled = self.filled + layout.lengths
        used = int(self.filled.max())
        self.visible = pad(self.visible[parents], (0, used - self.visible.shape[1])).scatter(1, slots[:, None], True)
        mask = torch.where(layout.pad(self.visible, True), 0.0, -torch.inf)[:, None]

        def attend(layer: int, queries: Tensor, keys: Tensor, values: Tensor, scale: float | None) -> Tensor:
            memory = self.memories[layer]
            if memory[0].shape[2] < used:
                memory[:] = [pad(part, (0, 0, 0, used + _SPARE - part.shape[2])) for part in memory]
            memory[0][owners, :, slots], memory[1][owners, :, slots] = keys, values
            q, k, v = layout.pad(queries).transpose(1, 2), memory[0][:, :, :used], memory[1][:, :, :used]
            read = scaled_dot_product_attention(q, k, v, mask.to(q.dtype), scale=scale, enable_gqa=True)
            return layout.unpad(read.transpose(1, 2))

        positions = self.positions[parents]
        self.positions = positions + 1
        self.logits = run(self.network, tokens, positions, attend).logits[0]
