"""LS-skip (Srinivasan et al. 2018): the last sentence's vector plus the ending's, into a feed-forward net."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from storyend.models.adapted import AdaptedConfig
from storyend.models.base import Loss
from storyend.models.judges.choosing import AdaptedJudge, Candidate, Item, flattened
from storyend.pretrained.hub import Base
from storyend.pretrained.sentences import SentenceEncoder
from storyend.records import Story
from storyend.settings import LISTED


class LsSkipConfig(AdaptedConfig):
    base: str = Field("sentence-transformers/all-mpnet-base-v2", min_length=1)  # stands in for skip-thoughts
    widths: Annotated[list[PositiveInt], LISTED] = Field([512, 256, 128], min_length=1)
    dropout: float = Field(0.3, ge=0, lt=1)


class LsSkip(AdaptedJudge):
    Config = LsSkipConfig
    training_defaults = {"epochs": 8, "batch_size": 32, "warmup_steps": 20, "learning_rate": 3e-4, "average": 0.98}  # noqa: RUF012

    def __init__(self, config: LsSkipConfig, base: Base) -> None:
        super().__init__(config, base, tuned=False)
        self.encoder = SentenceEncoder(base)
        self.adapt(self.encoder.network)
        widths = [self.network.config.get_text_config().hidden_size, *config.widths]
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(widths):
            layers += [nn.Dropout(config.dropout), nn.Linear(inputs, outputs), nn.ReLU()]
        self.scorer = nn.Sequential(*layers, nn.Linear(widths[-1], 1, bias=False))

    def items(self, stories: Sequence[Story]) -> list[Item]:
        vectors = self.encoder([text for story in stories for text in (story.sentences[-1], *story.candidates)])
        items = []
        for story in stories:
            candidates = []
            for ending in story.candidates:
                summed = vectors[story.sentences[-1]] + vectors[ending]
                scaled = summed * len(summed) ** 0.5  # from about unit length to about unit variance
                candidates.append(Candidate(scaled, length=1))
            items.append(Item.of(story, candidates))
        return items

    def raw_scores(self, candidates: Sequence[Candidate]) -> Tensor:
        inputs = torch.stack([candidate.inputs for candidate in candidates]).to(self.device)
        scores: Tensor = self.scorer(inputs)
        return scores.squeeze(1).float()

    def forward(self, batch: Sequence[Item], step: int) -> dict[str, Loss]:
        return self.choice_losses(self.raw_scores(flattened(batch)), batch)
