"""A pretrained encoder that reads the story and an ending together. An NLI model is a strong starting point."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from storyend.models.adapted import AdaptedConfig
from storyend.models.base import Loss
from storyend.models.judges.choosing import AdaptedJudge, Candidate, Item, flattened, like_lengths
from storyend.pretrained.encoder import PairEncoder, label_signs
from storyend.pretrained.hub import Base
from storyend.pretrained.lora import layers_of
from storyend.records import Pair, Story

_MAX_CACHE_BYTES = 3e9  # of the frozen layers' states; if they need more, they are recomputed in each epoch


class CrossEncoderConfig(AdaptedConfig):
    base: str = Field("cross-encoder/nli-deberta-v3-base", min_length=1)
    layers: int = Field(8, ge=1)
    # A softmax ignores a shift of a story's scores. This binary loss fixes it, so one ending's score has a meaning.
    level_weight: float = Field(0.25, ge=0)


class CrossEncoder(AdaptedJudge):
    Config = CrossEncoderConfig
    training_defaults = {"epochs": 2, "batch_size": 16, "learning_rate": 6e-4, "warmup_steps": 10}  # noqa: RUF012

    def __init__(self, config: Any, base: Base, *, tuned: bool = True) -> None:
        super().__init__(config, base, tuned=tuned)
        self.encoder = PairEncoder(base)
        network_config = self.encoder.network.config
        signs = label_signs(network_config)
        if signs is None:  # not an NLI model: the first label's logit is the score
            signs = [1.0] + [0.0] * (network_config.num_labels - 1)
        # An NLI model is overconfident on cloze items, so training starts from a smaller scale.
        initial_scale = 0.4 if tuned else 1
        self.mix = nn.Parameter(torch.tensor(signs) * initial_scale)  # each label's weight in the score
        self.adapt(self.encoder.network, self.encoder.new_weights)
        _, layers = layers_of(self.network)
        self.frozen = layers[: -config.layers]

    def items(self, stories: Sequence[Story]) -> list[Item]:
        return [Item.of(story, self._candidates(story)) for story in stories]

    def _candidates(self, story: Story) -> list[Candidate]:
        encodings = self.encoder.encode([(str(story), ending) for ending in story.candidates])
        return [Candidate(encoding, len(encoding["input_ids"])) for encoding in encodings]

    def examples(self, records: Sequence[Story]) -> list[Item]:
        """The items, with the output of the frozen layers cached if it fits in memory."""
        items = super().examples(records)
        candidates = flattened(items)
        lengths = [candidate.length for candidate in candidates]
        if not self.frozen:
            return items
        cache_bytes = 2 * sum(lengths) * self.network.config.get_text_config().hidden_size  # in fp16
        if cache_bytes > _MAX_CACHE_BYTES:
            return items
        for rows in like_lengths(lengths):
            states = self.encoder.states_after(self.frozen[-1], [candidates[row].inputs for row in rows])
            for row, row_states in zip(rows, states, strict=True):
                candidates[row] = replace(candidates[row], states=row_states)
        cached = iter(candidates)
        return [Item(list(islice(cached, len(item.candidates))), item.right) for item in items]

    def raw_scores(self, candidates: Sequence[Candidate]) -> Tensor:
        states = [candidate.states for candidate in candidates if candidate.states is not None]
        with self.encoder.skipping(self.frozen, states) if states else nullcontext():
            logits = self.encoder.logits([candidate.inputs for candidate in candidates])
        return (logits * self.mix).sum(dim=1)

    def forward(self, batch: Sequence[Item], step: int) -> dict[str, Loss]:
        scores = self.raw_scores(flattened(batch))
        is_right = []
        for item in batch:
            is_right += [index == item.right for index in range(len(item.candidates))]
        level = binary_cross_entropy_with_logits(scores, scores.new_tensor(is_right), reduction="sum")
        return self.choice_losses(scores, batch) | {"level": Loss(level, len(scores), self.config.level_weight)}

    def entailments(self, pairs: Sequence[Pair]) -> Tensor | None:
        signs = label_signs(self.network.config)
        if signs is None:
            return None
        encodings = self.encoder.encode([(pair.premise, pair.hypothesis) for pair in pairs])
        probabilities = torch.zeros(len(pairs), len(self.mix))
        for rows in like_lengths([len(encoding["input_ids"]) for encoding in encodings]):
            logits = self.encoder.logits([encodings[row] for row in rows])
            probabilities[rows] = logits.softmax(dim=1).cpu()
        columns = []
        for sign in (1, 0, -1):  # entailment, neutral, contradiction
            columns.append(probabilities[:, torch.tensor(signs) == sign].sum(dim=1))
        return torch.stack(columns, dim=1)

    def words_read(self, story: Story) -> int | None:
        tokenizer = self.encoder.tokenizer
        plot_tokens = len(tokenizer.tokenize(str(story), verbose=False))
        ending_tokens = [len(tokenizer.tokenize(ending, verbose=False)) for ending in story.candidates]
        room = self.encoder.context - 4 - max(ending_tokens, default=0)  # a pair has up to 4 special tokens
        if plot_tokens <= room:
            return None
        return len(str(story).split()) * max(room, 1) // plot_tokens
