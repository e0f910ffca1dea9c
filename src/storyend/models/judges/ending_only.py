"""A judge that never reads the story: what the Story Cloze Test's endings give away by their style."""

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
    words = ["^", *words_of(ending), "$"]
    text, size = f" {ending} ", config.character_order
    word_grams = (words[at : at + n] for n in range(1, config.word_order + 1) for at in range(len(words) - n + 1))
    return {
        "length": len(words) / 4,
        **{"w " + " ".join(gram): 1.0 for gram in word_grams},
        **{"c " + text[at : at + size]: 0.5 for at in range(len(text) - size + 1)},
    }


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
        outcomes = []
        folds = min(_FOLDS, len(records)) if len(records) > 1 else 0
        for fold in range(folds):
            judge = cls.regress(config, [story for place, story in enumerate(records) if place % folds != fold])
            held = records[fold::folds]
            outcomes += [(row, (story.label or 1) - 1) for row, story in zip(judge.score(held), held, strict=True)]
            on_step(fold + 1, folds + 1)
        scale = best_scale(outcomes) if outcomes else 1.0
        weights = cls.regress(config, records).weights
        on_step(folds + 1, folds + 1)
        return cls(config, {name: float(np.float32(scale * weight)) for name, weight in weights.items()})

    @classmethod
    def regress(cls, config: EndingOnlyConfig, stories: Sequence[Story]) -> Self:
        from sklearn.feature_extraction import DictVectorizer
        from sklearn.linear_model import LogisticRegression

        rows = [features(ending, config) for story in stories for ending in story.candidates]
        right = [number == story.label for story in stories for number in range(1, len(story.candidates) + 1)]
        counts = Counter(name for row in rows for name in row)
        vectoriser = DictVectorizer().fit([{name: 1 for name in counts if counts[name] >= config.least_count}])
        regression = LogisticRegression(C=1 / config.regularisation, max_iter=1000)
        regression.fit(vectoriser.transform(rows), right)
        return cls(config, dict(zip(vectoriser.feature_names_, regression.coef_[0].tolist(), strict=True)))

    def score(self, stories: Sequence[Story]) -> list[list[float]]:
        return [[self._score(ending) for ending in story.candidates] for story in stories]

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
