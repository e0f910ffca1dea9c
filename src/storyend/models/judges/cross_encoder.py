"""A pretrained encoder that reads the story and an ending together. An NLI model starts out knowing much."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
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

_KEPT_BYTES = 3e9  # of the frozen layers' states; past that, they are computed anew in each epoch


class CrossEncoderConfig(AdaptedConfig):
    base: str = Field("cross-encoder/nli-deberta-v3-base", min_length=1)
    layers: int = Field(8, ge=1)
    # A softmax leaves each story's level free. This term pins it, so that a lone ending's score means something.
    level_weight: float = Field(0.25, ge=0)


class CrossEncoder(AdaptedJudge):
    Config = CrossEncoderConfig
    training_defaults = {"epochs": 2, "batch_size": 16, "learning_rate": 6e-4, "warmup_steps": 10}  # noqa: RUF012

    def __init__(self, config: Any, base: Base, *, tuned: bool = True) -> None:
        super().__init__(config, base, tuned=tuned)
        self.encoder = PairEncoder(base)
        labels = self.encoder.network.config
        signs = label_signs(labels) or [1.0, *[0.0] * (labels.num_labels - 1)]
        # An NLI model is far surer than a cloze item warrants, so training starts from a softer score.
        self.mix = nn.Parameter(torch.tensor(signs) * (0.4 if tuned else 1))
        self.adapt(self.encoder.network, self.encoder.new_weights)
        self.frozen = layers_of(self.network)[1][: -config.layers]

    def items(self, stories: Sequence[Story]) -> list[Item]:
        return [Item.of(story, self._candidates(story)) for story in stories]

    def _candidates(self, story: Story) -> list[Candidate]:
        encodings = self.encoder.encode([(str(story), ending) for ending in story.candidates])
        return [Candidate(encoding, len(encoding["input_ids"])) for encoding in encodings]

    def examples(self, records: Sequence[Story]) -> list[Item]:
        items = super().examples(records)
        candidates = flattened(items)
        lengths = [candidate.length for candidate in candidates]
        if not self.frozen or 2 * sum(lengths) * self.network.config.hidden_size > _KEPT_BYTES:
            return items
        for rows in like_lengths(lengths):
            states = self.encoder.states_after(self.frozen[-1], [candidates[row].inputs for row in rows])
            for row, own in zip(rows, states, strict=True):
                candidates[row] = replace(candidates[row], states=own)
        ready = iter(candidates)
        return [Item([next(ready) for _ in item.candidates], item.right) for item in items]

    def raw_scores(self, candidates: Sequence[Candidate]) -> Tensor:
        states = [candidate.states for candidate in candidates if candidate.states is not None]
        with self.encoder.skipping(self.frozen, states) if states else nullcontext():
            return (self.encoder.logits([candidate.inputs for candidate in candidates]) * self.mix).sum(dim=1)

    def forward(self, batch: Sequence[Item], step: int) -> dict[str, Loss]:
        scores = self.raw_scores(flattened(batch))
        right = scores.new_tensor([k == item.right for item in batch for k in range(len(item.candidates))])
        level = binary_cross_entropy_with_logits(scores, right, reduction="sum")
        return self.choice_losses(scores, batch) | {"level": Loss(level, len(scores), self.config.level_weight)}

    def entailments(self, pairs: Sequence[Pair]) -> Tensor | None:
        signs = label_signs(self.network.config)
        if signs is None:
            return None
        encodings = self.encoder.encode([(pair.premise, pair.hypothesis) for pair in pairs])
        probabilities = torch.zeros(len(pairs), len(self.mix))
        for rows in like_lengths([len(encoding["input_ids"]) for encoding in encodings]):
            probabilities[rows] = self.encoder.logits([encodings[row] for row in rows]).softmax(dim=1).cpu()
        return torch.stack([probabilities[:, torch.tensor(signs) == sign].sum(dim=1) for sign in (1, 0, -1)], dim=1)

    def words_read(self, story: Story) -> int | None:
        tokenizer = self.encoder.tokenizer
        plot, *endings = (len(tokenizer.tokenize(text, verbose=False)) for text in (str(story), *story.candidates))
        room = self.encoder.context - 4 - max(endings, default=0)
        return None if plot <= room else len(str(story).split()) * max(room, 1) // plot
