"""The bases of the models that score: judges of endings, and classifiers of sentence pairs."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from torch import Tensor

from storyend.models.base import Data, Model
from storyend.records import Pair, Story


class JudgeModel(Model):
    learns_from: ClassVar[Data] = "cloze"
    max_sentences: ClassVar[int] = 64

    @abstractmethod
    def score(self, stories: Sequence[Story]) -> list[list[float]]:
        """A score for each of each story's `candidates`, which depends on no other candidate.

        A softmax over a story's scores gives the probabilities, so calibrate them.
        """

    def entailments(self, pairs: Sequence[Pair]) -> Tensor | None:
        """(pair, label): the judge's own view of entailment, in the order of `NLI_LABELS`, where it has one."""
        return None

    def accuracy(self, stories: Sequence[Story]) -> float:
        chosen = (scores.index(max(scores)) + 1 for scores in self.score(stories))
        return 100 * sum(k == story.label for k, story in zip(chosen, stories, strict=True)) / len(stories)

    def unknown_share(self, story: Story) -> float:
        """How much of the story is outside the model's vocabulary."""
        return 0.0

    def words_read(self, story: Story) -> int | None:
        """About how many of its last words the model reads, where that is not all."""
        return None


class PairModel(Model):
    learns_from: ClassVar[Data] = "nli"

    @abstractmethod
    def classify(self, pairs: Sequence[Pair]) -> Tensor:
        """(pair, label): probabilities in the order of `NLI_LABELS`."""
