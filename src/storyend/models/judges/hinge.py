"""What the neural judges share: their batches, the score unit, the hinge loss and calibration."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from storyend.metrics.calibration import Outcome, best_scale
from storyend.models.base import Loss, NeuralModel
from storyend.models.judges.base import JudgeModel
from storyend.models.judges.reading import encode
from storyend.nn.content import Texts
from storyend.nn.dropout import Dropout
from storyend.nn.layout import Layout, pack
from storyend.records import Story
from storyend.text.vocabulary import Vocabulary
from storyend.text.words import unknown_share

MARGIN = 1.0
_BATCH = 64


@dataclass(frozen=True, slots=True)
class Item:
    """`features` is whatever a judge computes once for all epochs, by name, with a row for each ending."""

    plot: Sequence[list[int]]
    endings: Sequence[list[int]]
    right: int
    features: Mapping[str, Tensor] = field(default_factory=dict)
    made: bool = False  # by rule, for pre-training


class Batch(NamedTuple):
    texts: Texts
    right: Tensor
    features: dict[str, Tensor]


def score_unit(*, inputs: int, width: int, dropout: float) -> nn.Module:
    # The last layer has no bias, which would cancel between a story's endings.
    return nn.Sequential(Dropout(dropout), nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, 1, bias=False))


class HingeJudge(NeuralModel, JudgeModel):
    """Learns to score the right ending at least `MARGIN` above each wrong one."""

    scale: Tensor

    def __init__(self, config: Any, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.register_buffer("scale", torch.ones(()))

    @abstractmethod
    def raw_scores(self, batch: Batch) -> Tensor:
        """(ending,), before calibration."""

    def examples(self, records: Sequence[Story]) -> list[Item]:
        return [
            Item(
                [encode(self.vocabulary, sentence) for sentence in story.sentences[-self.max_sentences :]],
                [encode(self.vocabulary, ending) for ending in story.candidates],
                (story.label or 1) - 1,
            )
            for story in records
        ]

    def batch(self, examples: Sequence[Item], rng: Random | None = None) -> Batch:
        items = [self._varied(item, rng) for item in examples] if rng else examples
        sentences = [text for item in items for text in item.plot] + [text for item in items for text in item.endings]
        plots = Layout([len(item.plot) for item in items], self.device)
        endings = Layout([len(item.endings) for item in items], self.device)
        return Batch(
            Texts(*pack(sentences, self.device), plots, endings),
            torch.tensor([item.right for item in items], device=self.device),
            {name: torch.cat([item.features[name] for item in items]).to(self.device) for name in items[0].features},
        )

    def _varied(self, item: Item, rng: Random) -> Item:
        """People's stories are not all four sentences long."""
        if rng.random() >= self.config.shorten_stories:
            return item
        return replace(item, plot=item.plot[rng.randrange(len(item.plot)) :])

    def forward(self, batch: Batch, step: int) -> dict[str, Loss]:
        scores = batch.texts.endings.pad(self.raw_scores(batch).float(), -torch.inf)
        right = batch.right[:, None]
        gaps = scores.gather(1, right) - scores.scatter(1, right, -torch.inf)
        wrong = len(batch.texts.endings.owners) - len(scores)
        return {
            "hinge": Loss((MARGIN - gaps).relu().sum(), wrong),
            "accuracy": Loss(100 * (gaps > 0).all(dim=1).sum(), len(scores), weight=0),
        }

    @torch.no_grad()
    def outcomes(self, examples: Sequence[Item]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for start in range(0, len(examples), _BATCH):
            items = examples[start : start + _BATCH]
            scores = self.raw_scores(self.batch(items)).float().split([len(item.endings) for item in items])
            outcomes += [(row.tolist(), item.right) for row, item in zip(scores, items, strict=True)]
        return outcomes

    def calibrate(self, outcomes: Sequence[Outcome]) -> None:
        self.scale.fill_(best_scale(outcomes))

    def score(self, stories: Sequence[Story]) -> list[list[float]]:
        scale = self.scale.item()
        return [[scale * score for score in scores] for scores, _ in self.outcomes(self.examples(stories))]

    def unknown_share(self, story: Story) -> float:
        return unknown_share(str(story), self.vocabulary)
