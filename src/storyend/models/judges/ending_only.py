"""A judge that never reads the story: it shows how much the Story Cloze Test's endings reveal by their style."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field

from storyend.metrics.calibration import best_scale
from storyend.models.base import FittedModel
from storyend.models.judges.base import JudgeModel
from storyend.records import Story
from storyend.settings import Settings
from storyend.storage import checkpoint
from storyend.storage.atomic import write_json
from storyend.text.words import words_of

_FOLDS = 5


class EndingOnlyConfig(Settings):
    word_order: int = Field(3, ge=1)
    character_order: int = Field(4, ge=1)
    least_count: int = Field(2, ge=1)
    regularisation: float = Field(30.0, gt=0)


def features(ending: str, config: EndingOnlyConfig) -> dict[str, float]:
    """The length of `ending`, and its word and character n-grams of the orders that `config` gives."""
    words = ["^", *words_of(ending), "$"]
    values = {"length": len(words) / 4}
    for order in range(1, config.word_order + 1):
        for start in range(len(words) - order + 1):
            values["w " + " ".join(words[start : start + order])] = 1.0
    text = f" {ending} "
    for start in range(len(text) - config.character_order + 1):
        values["c " + text[start : start + config.character_order]] = 0.5
    return values


class EndingOnly(FittedModel, JudgeModel):
    """Logistic regression on the ending's length and its word and character n-grams."""

    Config = EndingOnlyConfig

    def __init__(self, config: EndingOnlyConfig, weights: dict[str, float]) -> None:
        self.config = config
        self.weights = weights

    @classmethod
    def fit(
        cls, config: EndingOnlyConfig, records: Sequence[Story], training: Any, on_step: Callable[[int, int], None]
    ) -> Self:
        """Fits on all `records`, and scales the weights by a calibration that is found by cross-validation."""
        outcomes = []
        folds = min(_FOLDS, len(records)) if len(records) > 1 else 0
        for fold in range(folds):
            kept = [story for index, story in enumerate(records) if index % folds != fold]
            held_out = records[fold::folds]
            judge = cls.regress(config, kept)
            for story, scores in zip(held_out, judge.score(held_out), strict=True):
                outcomes.append((scores, (story.label or 1) - 1))
            on_step(fold + 1, folds + 1)
        scale = best_scale(outcomes) if outcomes else 1.0
        weights = cls.regress(config, records).weights
        on_step(folds + 1, folds + 1)
        return cls(config, {name: float(np.float32(scale * weight)) for name, weight in weights.items()})

    @classmethod
    def regress(cls, config: EndingOnlyConfig, stories: Sequence[Story]) -> Self:
        """An uncalibrated judge, fitted on the labelled `stories`."""
        from sklearn.feature_extraction import DictVectorizer
        from sklearn.linear_model import LogisticRegression

        rows, is_right = [], []
        counts: Counter[str] = Counter()
        for story in stories:
            for number, ending in enumerate(story.candidates, start=1):
                row = features(ending, config)
                rows.append(row)
                is_right.append(number == story.label)
                counts.update(row.keys())
        frequent = {name: 1 for name, count in counts.items() if count >= config.least_count}
        vectoriser = DictVectorizer().fit([frequent])
        regression = LogisticRegression(C=1 / config.regularisation, max_iter=1000)
        regression.fit(vectoriser.transform(rows), is_right)
        return cls(config, dict(zip(vectoriser.feature_names_, regression.coef_[0].tolist(), strict=True)))

    def score(self, stories: Sequence[Story]) -> list[list[float]]:
        return [list(map(self._score, story.candidates)) for story in stories]

    def _score(self, ending: str) -> float:
        return sum(self.weights.get(name, 0.0) * value for name, value in features(ending, self.config).items())

    def validate(self, records: Sequence[Story]) -> dict[str, float]:
        return {"accuracy": self.accuracy(records)}

    def parameter_count(self) -> int:
        return len(self.weights)

    def save(self, folder: Path, *, half: bool = False) -> None:
        write_json(folder / checkpoint.VOCABULARY, list(self.weights))
        checkpoint.write_tensors(folder / checkpoint.WEIGHTS, {"weights": torch.tensor(list(self.weights.values()))})

    @classmethod
    def load(cls, folder: Path, config: EndingOnlyConfig) -> Self:
        names = checkpoint.read_json(folder, checkpoint.VOCABULARY)
        tensors, _ = checkpoint.read_tensors(folder / checkpoint.WEIGHTS)
        with checkpoint.reading(folder, checkpoint.VOCABULARY):
            return cls(config, dict(zip(names, tensors["weights"].tolist(), strict=True)))
