"""The base class of the word-level neural judges: their batches, the score unit, the hinge loss and calibration."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor, nn

from storyend.metrics.calibration import Outcome
from storyend.models.base import Loss
from storyend.models.judges.reading import encode
from storyend.models.judges.scaled import ScaledJudge
from storyend.nn.content import Texts
from storyend.nn.dropout import Dropout
from storyend.nn.layout import Layout, pack
from storyend.records import Story
from storyend.text.words import unknown_share

MARGIN = 1.0
_BATCH_SIZE = 64


@dataclass(frozen=True, slots=True)
class Item:
    """A cloze item.

    Attributes:
        plot, endings: the word ids of each sentence, and of each candidate ending.
        right: the index of the right ending, counted from 0.
        features: named tensors that a judge computes once for all epochs, each with a row for each ending.
        synthetic: whether the wrong endings were made by rule, for pre-training.
    """

    plot: Sequence[list[int]]
    endings: Sequence[list[int]]
    right: int
    features: Mapping[str, Tensor] = field(default_factory=dict)
    synthetic: bool = False


class Batch(NamedTuple):
    texts: Texts
    right: Tensor
    features: dict[str, Tensor]


def score_unit(*, inputs: int, width: int, dropout: float) -> nn.Module:
    """A feed-forward network from (ending, inputs) to (ending, 1), with one hidden layer of `width`."""
    # The last layer has no bias, which would cancel between a story's endings.
    return nn.Sequential(Dropout(dropout), nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, 1, bias=False))


class HingeJudge(ScaledJudge):
    """Learns to score the right ending at least `MARGIN` above each wrong one."""

    @abstractmethod
    def raw_scores(self, batch: Batch) -> Tensor:
        """(ending,): a score for each ending in `batch`, before calibration."""

    def examples(self, records: Sequence[Story]) -> list[Item]:
        items = []
        for story in records:
            plot = [encode(self.vocabulary, sentence) for sentence in story.sentences[-self.max_sentences :]]
            endings = [encode(self.vocabulary, ending) for ending in story.candidates]
            items.append(Item(plot, endings, right=(story.label or 1) - 1))
        return items

    def batch(self, examples: Sequence[Item], rng: Random | None = None) -> Batch:
        items = [self._augmented(item, rng) for item in examples] if rng else examples
        plot_sentences = [sentence for item in items for sentence in item.plot]
        ending_sentences = [ending for item in items for ending in item.endings]
        ids, sentences = pack(plot_sentences + ending_sentences, self.device)
        plots = Layout([len(item.plot) for item in items], self.device)
        endings = Layout([len(item.endings) for item in items], self.device)
        right = torch.tensor([item.right for item in items], device=self.device)
        features = {}
        for name in items[0].features:
            features[name] = torch.cat([item.features[name] for item in items]).to(self.device)
        return Batch(Texts(ids, sentences, plots, endings), right, features)

    def _augmented(self, item: Item, rng: Random) -> Item:
        """Sometimes drops the first sentences, since users' stories are not all four sentences long."""
        if rng.random() >= self.config.shorten_stories:
            return item
        first = rng.randrange(len(item.plot))
        return replace(item, plot=item.plot[first:])

    def forward(self, batch: Batch, step: int) -> dict[str, Loss]:
        return self.hinge_losses(self.raw_scores(batch), batch)

    def hinge_losses(self, raw_scores: Tensor, batch: Batch) -> dict[str, Loss]:
        """The hinge loss max(0, MARGIN - (right score - wrong score)), averaged over the wrong endings."""
        endings = batch.texts.endings
        scores = endings.pad(raw_scores.float(), -torch.inf)  # (story, ending)
        right = batch.right[:, None]
        right_scores = scores.gather(1, right)
        wrong_scores = scores.scatter(1, right, -torch.inf)
        gaps = right_scores - wrong_scores  # infinite at the right ending and at padding, so those add no loss
        wrong_count = len(endings.owners) - len(scores)
        correct = (gaps > 0).all(dim=1).sum()
        return {
            "hinge": Loss((MARGIN - gaps).relu().sum(), wrong_count),
            "accuracy": Loss(100 * correct, len(scores), weight=0),
        }

    @torch.no_grad()
    def outcomes(self, examples: Sequence[Item]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for start in range(0, len(examples), _BATCH_SIZE):
            items = examples[start : start + _BATCH_SIZE]
            scores = self.raw_scores(self.batch(items)).float()
            by_item = scores.split([len(item.endings) for item in items])
            outcomes += [(row.tolist(), item.right) for row, item in zip(by_item, items, strict=True)]
        return outcomes

    def unknown_share(self, story: Story) -> float:
        return unknown_share(str(story), self.vocabulary)
