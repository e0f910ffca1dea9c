"""An encoder over (story, ending) pairs, whose frozen lower layers need to run only once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import MethodType
from typing import Any

import torch
from torch import Tensor, nn

from storyend.pretrained.hub import Base

Encoding = dict[str, list[int]]
_LONGEST = 512
_READ_FIRST_TOKEN = ("bert", "deberta-v2", "roberta", "xlm-roberta")  # their heads need no other of the last layer


def label_signs(config: Any) -> list[float] | None:
    """For an NLI model, +1 at entailment and -1 at its opposite, as its config names them."""
    names = [str(config.id2label[index]).lower() for index in range(config.num_labels)]
    signs = [1.0 if name.startswith("entail") else -float(name.startswith(("contra", "no"))) for name in names]
    return signs if 1 in signs and -1 in signs else None


class _Enough(Exception):
    """Ends a forward pass, and carries the states so far."""


class PairEncoder:
    def __init__(self, base: Base) -> None:
        self.network, self.new_weights = base.network("AutoModelForSequenceClassification")
        self.tokenizer = base.tokenizer()
        self.tokenizer.inner.truncation_side = "left"
        self.context: int = min(_LONGEST, self.tokenizer.model_max_length, _positions(self.network.config))
        self._in_tuples: bool | None = None  # how a layer returns its states
        for module in self.network.modules():
            if getattr(module, "share_att_key", False) and sorted(module.pos_att_type) == ["c2p", "p2c"]:
                module.disentangled_attention_bias = MethodType(_near_positions, module)
        if self.network.config.model_type in _READ_FIRST_TOKEN:
            rest_of_last_layer = self.network.base_model.encoder.layer[-1].attention.output
            rest_of_last_layer.register_forward_pre_hook(lambda _, inputs: tuple(own[:, :1] for own in inputs))

    def encode(self, pairs: Sequence[tuple[str, str]]) -> list[Encoding]:
        """A pair that is too long keeps the end of each part."""
        first, second = map(list, zip(*pairs, strict=True))
        encoded = self.tokenizer(first, second, truncation=True, max_length=self.context, split_special_tokens=True)
        return [{name: rows[index] for name, rows in encoded.items()} for index in range(len(pairs))]

    def logits(self, encodings: Sequence[Encoding]) -> Tensor:
        """(pair, label)."""
        blank = {"input_ids": self.tokenizer.pad_token_id or 0}
        inputs = {
            name: _padded([torch.tensor(own[name]) for own in encodings], blank.get(name, 0)).to(self.network.device)
            for name in encodings[0]
        }
        logits: Tensor = self.network(**inputs).logits
        return logits.float()

    @torch.no_grad()
    def states_after(self, layer: nn.Module, encodings: Sequence[Encoding]) -> list[Tensor]:
        """Each pair's (token, width), as `layer` leaves it."""

        def stop(module: nn.Module, inputs: Any, output: Any) -> None:
            self._in_tuples = isinstance(output, tuple)
            raise _Enough(output[0] if self._in_tuples else output)

        with layer.register_forward_hook(stop):
            try:
                self.logits(encodings)
            except _Enough as enough:
                (states,) = enough.args
        return [row[: len(own["input_ids"])].to("cpu", torch.half) for row, own in zip(states, encodings, strict=True)]

    @contextmanager
    def skipping(self, layers: Sequence[nn.Module], states: Sequence[Tensor]) -> Iterator[None]:
        """Inside, `layers` do no work, and hand on what `states_after` gave for the last of them."""
        if self._in_tuples is None:
            self.states_after(layers[-1], self.encode([("a", "a")]))
        known = _padded(list(states), 0).to(self.network.device, torch.float)
        for layer in layers:
            vars(layer)["forward"] = lambda *_, **__: (known, None) if self._in_tuples else known
        try:
            yield
        finally:
            for layer in layers:
                del vars(layer)["forward"]


def _positions(config: Any) -> int:
    most = getattr(config, "max_position_embeddings", _LONGEST)
    return int(most - 2 if "roberta" in config.model_type else most)  # its positions count from 2


def _padded(rows: list[Tensor], fill: float) -> Tensor:
    return nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=fill)


def _near_positions(self: Any, queries: Tensor, keys: Tensor, offsets: Tensor, vectors: Tensor, terms: int) -> Tensor:
    """DeBERTa's position terms, on the offsets that the batch has. transformers scores all 512, for each pair."""
    heads, (_, length, width) = self.num_attention_heads, queries.shape
    places = (offsets.reshape(length, length).long() + self.pos_ebd_size).clamp(0, 2 * self.pos_ebd_size - 1)
    low, high = map(int, places.aminmax())

    def term(tokens: Tensor, projection: nn.Module, index: Tensor) -> Tensor:
        near = projection(vectors[low : high + 1]).view(-1, heads, width).permute(1, 2, 0)
        scores: Tensor = tokens.unflatten(0, (-1, heads)) @ (near * (width * terms) ** -0.5)
        return scores.flatten(0, 1).gather(2, (index - low).expand(len(tokens), -1, -1))

    return term(queries, self.key_proj, places) + term(keys, self.query_proj, places.T).transpose(1, 2)
