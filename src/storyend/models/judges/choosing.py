"""What the judges on a pretrained model share: a softmax over a story's endings, and calibration."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from storyend.metrics.calibration import Outcome, best_scale
from storyend.models.adapted import Adapted
from storyend.models.base import Loss
from storyend.models.judges.base import JudgeModel
from storyend.nn.layout import Layout
from storyend.pretrained.hub import Base
from storyend.records import Story

_TOKENS = 1536  # of a batch: larger ones leave the processor's cache, and gain nothing


@dataclass(frozen=True, slots=True)
class Candidate:
    """A story with one ending, as a network reads it. `states` are those of its frozen layers."""

    inputs: Any
    length: int
    states: Tensor | None = None


@dataclass(frozen=True, slots=True)
class Item:
    candidates: Sequence[Candidate]
    right: int

    @classmethod
    def of(cls, story: Story, candidates: Sequence[Candidate]) -> Item:
        return cls(candidates, (story.label or 1) - 1)


def like_lengths(lengths: Sequence[int]) -> list[list[int]]:
    """Indices in batches that need next to no padding."""
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not batches or (len(batches[-1]) + 1) * lengths[index] > _TOKENS:
            batches.append([])
        batches[-1].append(index)
    return batches


class AdaptedJudge(Adapted, JudgeModel):
    max_sentences = 10_000
    scale: Tensor

    def __init__(self, config: Any, base: Base, *, tuned: bool = True) -> None:
        super().__init__(config, base, tuned=tuned)
        self.register_buffer("scale", torch.ones(()))

    @abstractmethod
    def items(self, stories: Sequence[Story]) -> list[Item]: ...

    @abstractmethod
    def raw_scores(self, candidates: Sequence[Candidate]) -> Tensor:
        """(candidate,), before calibration."""

    def examples(self, records: Sequence[Story]) -> list[Item]:
        return self.items(records)

    def size(self, example: Item) -> int:
        return max(candidate.length for candidate in example.candidates)

    def batch(self, examples: Sequence[Item], rng: Random | None = None) -> Sequence[Item]:
        return examples

    def choice_losses(self, scores: Tensor, items: Sequence[Item]) -> dict[str, Loss]:
        rows = Layout([len(item.candidates) for item in items], scores.device).pad(scores, -torch.inf)
        right = torch.tensor([item.right for item in items], device=scores.device)
        return {
            "choice": Loss(cross_entropy(rows, right, reduction="sum"), len(items)),
            "accuracy": Loss(100 * (rows.argmax(dim=1) == right).sum(), len(items), weight=0),
        }

    @torch.no_grad()
    def outcomes(self, examples: Sequence[Item]) -> list[Outcome]:
        candidates = flattened(examples)
        scores = torch.zeros(len(candidates))
        for rows in like_lengths([candidate.length for candidate in candidates]):
            scores[rows] = self.raw_scores([candidates[row] for row in rows]).cpu()
        split = scores.split([len(item.candidates) for item in examples])
        return [(row.tolist(), item.right) for row, item in zip(split, examples, strict=True)]

    def calibrate(self, outcomes: Sequence[Outcome]) -> None:
        self.scale.fill_(best_scale(outcomes))

    def score(self, stories: Sequence[Story]) -> list[list[float]]:
        scale = self.scale.item()
        return [[scale * score for score in scores] for scores, _ in self.outcomes(self.items(stories))]


def flattened(items: Sequence[Item]) -> list[Candidate]:
    return [candidate for item in items for candidate in item.candidates]
