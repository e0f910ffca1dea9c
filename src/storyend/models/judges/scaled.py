"""The base class of the neural judges whose calibration is one factor."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from storyend.metrics.calibration import Outcome, best_scale
from storyend.models.base import NeuralModel
from storyend.models.judges.base import JudgeModel
from storyend.records import Story
from storyend.text.vocabulary import Vocabulary


class ScaledJudge(NeuralModel, JudgeModel):
    """Its scores are those of `outcomes`, times a calibrated `scale`."""

    scale: Tensor

    def __init__(self, config: Any, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.register_buffer("scale", torch.ones(()))

    @abstractmethod
    def outcomes(self, examples: Sequence[Any]) -> list[Outcome]:
        """For each of `examples`, its endings' scores before calibration, and the index of the right one."""

    def items(self, stories: Sequence[Story]) -> Sequence[Any]:
        """`stories` in the form that `outcomes` takes. By default, that is their form in training."""
        return self.examples(stories)

    def calibrate(self, outcomes: Sequence[Outcome]) -> None:
        self.scale.fill_(best_scale(outcomes))

    def score(self, stories: Sequence[Story]) -> list[list[float]]:
        scale = self.scale.item()
        calibrated = []
        for scores, _ in self.outcomes(self.items(stories)):
            calibrated.append([scale * score for score in scores])
        return calibrated
