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
_MAX_TOKENS = 512
_READ_FIRST_TOKEN = ("bert", "deberta-v2", "roberta", "xlm-roberta")  # their heads read only the first token's state


def label_signs(config: Any) -> list[float] | None:
    """For each label in a transformers `config`: +1 for entailment, -1 for its opposite, and 0 for any other.

    Returns `None` if the labels are not those of an NLI model.
    """
    signs = [_label_sign(str(config.id2label[index]).lower()) for index in range(config.num_labels)]
    return signs if 1 in signs and -1 in signs else None


def _label_sign(name: str) -> float:
    if name.startswith("entail"):
        return 1.0
    if name.startswith(("contra", "no")):
        return -1.0
    return 0.0


class _StopForward(Exception):
    """Ends a forward pass early, and carries the hidden states computed so far."""


class PairEncoder:
    """A sequence classifier and its tokenizer. `new_weights` names the weights that the files of `base` lack."""

    def __init__(self, base: Base) -> None:
        self.network, self.new_weights = base.network("AutoModelForSequenceClassification")
        self.tokenizer = base.tokenizer()
        self.tokenizer.inner.truncation_side = "left"
        self.context: int = min(_MAX_TOKENS, self.tokenizer.model_max_length, _max_positions(self.network.config))
        self._returns_tuples: bool | None = None  # whether a layer wraps its states in a tuple; unknown until one runs
        for module in self.network.modules():
            if getattr(module, "share_att_key", False) and sorted(module.pos_att_type) == ["c2p", "p2c"]:
                module.disentangled_attention_bias = MethodType(_relative_position_scores, module)
        self.reads_first_token = self.network.config.model_type in _READ_FIRST_TOKEN
        if self.reads_first_token:
            rest_of_last_layer = self.network.base_model.encoder.layer[-1].attention.output
            rest_of_last_layer.register_forward_pre_hook(_keep_first_token)

    def encode(self, pairs: Sequence[tuple[str, str]]) -> list[Encoding]:
        """Tokenises pairs of texts. A pair that is too long is truncated from the left."""
        return self._encodings(self._tokenize(pairs))

    def encode_with_ends(self, pairs: Sequence[tuple[str, str]]) -> tuple[list[Encoding], list[list[int]]]:
        """`encode`, and for each token the index of its last character in the pair's first text, or -1 if not in it."""
        encoded = self._tokenize(pairs)
        ends = []
        for encoding in encoded.encodings:
            spans = zip(encoding.sequence_ids, encoding.offsets, strict=True)
            ends.append([stop - 1 if text == 0 else -1 for text, (_, stop) in spans])
        return self._encodings(encoded), ends

    def _encodings(self, encoded: Any) -> list[Encoding]:
        encodings = []
        for index in range(len(encoded["input_ids"])):
            encodings.append({name: rows[index] for name, rows in encoded.items()})
        return encodings

    def _tokenize(self, pairs: Sequence[tuple[str, str]]) -> Any:
        first, second = map(list, zip(*pairs, strict=True))
        return self.tokenizer(first, second, truncation=True, max_length=self.context, split_special_tokens=True)

    def logits(self, encodings: Sequence[Encoding]) -> Tensor:
        """Classifies pairs from `encode` as one batch: (pair, label)."""
        logits: Tensor = self.network(**self._inputs(encodings)).logits
        return logits.float()

    def logits_and_states(self, encodings: Sequence[Encoding]) -> tuple[Tensor, Tensor, Tensor]:
        """`logits`; the first token's last state, (pair, width); and the last layer's input, (pair, token, width)."""
        output = self.network(**self._inputs(encodings), output_hidden_states=True)
        return output.logits.float(), output.hidden_states[-1][:, 0], output.hidden_states[-2]

    def _inputs(self, encodings: Sequence[Encoding]) -> dict[str, Tensor]:
        pad_id = self.tokenizer.pad_token_id or 0
        inputs = {}
        for name in encodings[0]:
            rows = [torch.tensor(encoding[name]) for encoding in encodings]
            fill = pad_id if name == "input_ids" else 0
            inputs[name] = _padded(rows, fill).to(self.network.device)
        return inputs

    @torch.no_grad()
    def states_after(self, layer: nn.Module, encodings: Sequence[Encoding]) -> list[Tensor]:
        """Each pair's output of `layer`: (token, width), in fp16 on the CPU. The later layers are not run."""

        def stop(module: nn.Module, inputs: object, output: Tensor | tuple[Tensor, ...]) -> None:
            self._returns_tuples = isinstance(output, tuple)
            raise _StopForward(output[0] if isinstance(output, tuple) else output)

        with layer.register_forward_hook(stop):
            try:
                self.logits(encodings)
            except _StopForward as stopped:
                (states,) = stopped.args
        lengths = [len(encoding["input_ids"]) for encoding in encodings]
        return [row[:length].to("cpu", torch.half) for row, length in zip(states, lengths, strict=True)]

    @contextmanager
    def skipping(self, layers: Sequence[nn.Module], states: Sequence[Tensor]) -> Iterator[None]:
        """In this context `layers` compute nothing, and return `states`: what `states_after` gave for the last one."""
        if self._returns_tuples is None:
            self.states_after(layers[-1], self.encode([("a", "a")]))
        cached = _padded(list(states), 0).to(self.network.device, torch.float)
        output = (cached, None) if self._returns_tuples else cached
        for layer in layers:
            vars(layer)["forward"] = lambda *_, **__: output
        try:
            yield
        finally:
            for layer in layers:
                del vars(layer)["forward"]


def _keep_first_token(module: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(states[:, :1] for states in inputs)


def _max_positions(config: Any) -> int:
    positions = int(getattr(config.get_text_config(), "max_position_embeddings", _MAX_TOKENS))
    if "roberta" in config.model_type:
        return positions - 2  # RoBERTa's positions count from 2
    return positions


def _padded(rows: list[Tensor], fill: float) -> Tensor:
    return nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=fill)


def _relative_position_scores(
    self: Any, queries: Tensor, keys: Tensor, offsets: Tensor, vectors: Tensor, terms: int
) -> Tensor:
    """Replaces DeBERTa's `disentangled_attention_bias`, which scores all 512 relative positions for each pair.

    This scores only those that occur in the batch.

    Args:
        self: the attention module.
        queries, keys: (pair * head, token, head width).
        offsets: the relative position of each token to each other token.
        vectors: (relative position, width), the position embeddings.
        terms: the number of terms that are summed into an attention score, which sets its scale.
    """
    heads = self.num_attention_heads
    _, length, head_width = queries.shape
    rows = offsets.reshape(length, length).long() + self.pos_ebd_size
    rows = rows.clamp(0, 2 * self.pos_ebd_size - 1)
    low, high = map(int, rows.aminmax())
    scale = (head_width * terms) ** -0.5

    def term(tokens: Tensor, projection: nn.Module, index: Tensor) -> Tensor:
        positions = projection(vectors[low : high + 1]).view(-1, heads, head_width).permute(1, 2, 0)
        scores: Tensor = tokens.unflatten(0, (-1, heads)) @ (positions * scale)
        return scores.flatten(0, 1).gather(2, (index - low).expand(len(tokens), -1, -1))

    content_to_position = term(queries, self.key_proj, rows)
    position_to_content = term(keys, self.query_proj, rows.T).transpose(1, 2)
    return content_to_position + position_to_content
