"""The base classes of the models that score: judges of endings, and classifiers of sentence pairs."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from torch import Tensor

from storyend.models.base import Data, Model
from storyend.protocols import Diagnosis
from storyend.records import Pair, Story


class JudgeModel(Model):
    """A model that scores a story's candidate endings.

    Attributes:
        max_sentences: the model reads at most this many of a story's last sentences.
    """

    learns_from: ClassVar[Data] = "cloze"
    max_sentences: ClassVar[int] = 64

    @abstractmethod
    def score(self, stories: Sequence[Story]) -> list[list[float]]:
        """For each of `stories`, a score for each of its `candidates`. No score may depend on another candidate.

        A softmax over a story's scores gives the probabilities that users see, so calibrate them.
        """

    def can_diagnose(self) -> bool:
        """Whether `diagnose` gives anything. By default, whether a subclass has defined it."""
        return type(self).diagnose is not JudgeModel.diagnose

    def diagnose(self, stories: Sequence[Story]) -> list[list[Diagnosis]] | None:
        """What is wrong with each of the `candidates` of `stories`, or `None` if the judge was not trained to say."""
        return None

    def entailments(self, pairs: Sequence[Pair]) -> Tensor | None:
        """(pair, label): probabilities for `pairs` in the order of `NLI_LABELS`, or `None` if the judge has no NLI."""
        return None

    def accuracy(self, stories: Sequence[Story]) -> float:
        """The percentage of labelled `stories` whose right ending gets the highest score."""
        correct = 0
        for story, scores in zip(stories, self.score(stories), strict=True):
            chosen = scores.index(max(scores)) + 1  # labels count from 1
            if chosen == story.label:
                correct += 1
        return 100 * correct / len(stories)

    def cuts_ending(self, story: Story, ending: str) -> bool:
        """Whether `ending` is too long for the model to read all of it beside `story`."""
        return False


class PairModel(Model):
    """A natural language inference (NLI) model."""

    learns_from: ClassVar[Data] = "nli"

    @abstractmethod
    def classify(self, pairs: Sequence[Pair]) -> Tensor:
        """(pair, label): probabilities for `pairs`, in the order of `NLI_LABELS`."""
