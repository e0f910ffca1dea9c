"""The base class of the judges built on a pretrained model: a softmax over a story's endings, and calibration."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from storyend.metrics.calibration import Outcome
from storyend.models.adapted import Adapted
from storyend.models.base import Loss
from storyend.models.judges.scaled import ScaledJudge
from storyend.nn.layout import Layout
from storyend.records import Story

_BATCH_TOKENS = 1536  # larger batches overflow the CPU's cache, and are no faster


@dataclass(frozen=True, slots=True)
class Candidate:
    """A story with one of its endings, prepared for the network.

    Attributes:
        inputs: whatever the judge's `raw_scores` needs, such as token ids.
        length: its number of tokens, by which batches are formed.
        states: the cached output of the network's frozen layers, if any.
    """

    inputs: Any
    length: int
    states: Tensor | None = None


@dataclass(frozen=True, slots=True)
class Item:
    """A cloze item: a story's `candidates`, and the index of the `right` one, counted from 0."""

    candidates: Sequence[Candidate]
    right: int

    @classmethod
    def of(cls, story: Story, candidates: Sequence[Candidate]) -> Item:
        """The item of `story`. If it has no label, the first of `candidates` counts as right."""
        return cls(candidates, (story.label or 1) - 1)


def like_lengths(lengths: Sequence[int]) -> list[list[int]]:
    """Groups the indices of `lengths` into batches of similar length, which need little padding."""
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not batches or (len(batches[-1]) + 1) * lengths[index] > _BATCH_TOKENS:
            batches.append([])
        batches[-1].append(index)
    return batches


class AdaptedJudge(Adapted, ScaledJudge):
    """A judge made of a Hugging Face model with LoRA adapters. Its scores are `raw_scores` times a calibrated `scale`.

    A subclass's `__init__` passes its network to `adapt`. It also defines `Config`, `items`, `raw_scores`, and
    a `forward` that usually returns `choice_losses`.

    Args:
        config: an `AdaptedConfig`, or an instance of a subclass.
        base: the pretrained model's files.
        tuned: whether to add adapters. If not, the network stays frozen.
    """

    max_sentences = 10_000

    @abstractmethod
    def items(self, stories: Sequence[Story]) -> list[Item]:
        """One item for each of `stories`, with a `Candidate` for each of its endings."""

    @abstractmethod
    def raw_scores(self, candidates: Sequence[Candidate]) -> Tensor:
        """(candidate,): a score for each of `candidates`, before calibration."""

    def examples(self, records: Sequence[Story]) -> list[Item]:
        return self.items(records)

    def size(self, example: Item) -> int:
        return max(candidate.length for candidate in example.candidates)

    def batch(self, examples: Sequence[Item], rng: Random | None = None) -> Sequence[Item]:
        return examples

    def choice_losses(self, scores: Tensor, items: Sequence[Item]) -> dict[str, Loss]:
        """Cross-entropy and accuracy on `items`, given `scores`: (candidate,), in the order of `flattened(items)`."""
        layout = Layout([len(item.candidates) for item in items], scores.device)
        logits = layout.pad(scores, -torch.inf)  # (item, candidate)
        right = torch.tensor([item.right for item in items], device=scores.device)
        correct = (logits.argmax(dim=1) == right).sum()
        return {
            "choice": Loss(cross_entropy(logits, right, reduction="sum"), len(items)),
            "accuracy": Loss(100 * correct, len(items), weight=0),
        }

    @torch.no_grad()
    def outcomes(self, examples: Sequence[Item]) -> list[Outcome]:
        candidates = flattened(examples)
        scores = torch.zeros(len(candidates))
        for rows in like_lengths([candidate.length for candidate in candidates]):
            scores[rows] = self.raw_scores([candidates[row] for row in rows]).cpu()
        by_item = scores.split([len(item.candidates) for item in examples])
        return [(row.tolist(), item.right) for row, item in zip(by_item, examples, strict=True)]


def flattened(items: Sequence[Item]) -> list[Candidate]:
    """The candidates of all `items`, in order."""
    return [candidate for item in items for candidate in item.candidates]
