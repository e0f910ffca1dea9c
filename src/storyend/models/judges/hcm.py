"""The Hidden Coherence Model (Chaturvedi et al. 2017): a hidden variable picks the aspect that judges an ending."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field

from storyend.metrics.calibration import best_scale
from storyend.models.base import FittedModel
from storyend.models.judges.aspects import Array, Aspects, Sentence
from storyend.models.judges.background import background_stories
from storyend.models.judges.base import JudgeModel
from storyend.models.judges.ending_only import EndingOnly, EndingOnlyConfig
from storyend.records import Story, Tree
from storyend.settings import Settings
from storyend.storage import checkpoint
from storyend.storage.atomic import write_json
from storyend.text.parser import BUNDLED_PARSER, load_parser
from storyend.text.spelling import calm
from storyend.text.stories import fingerprint, record_key

log = logging.getLogger(__name__)
_FOLDS, _ASPECTS = 5, 3


class HcmConfig(Settings):
    parser: str = Field(BUNDLED_PARSER, min_length=1)
    stories: str | None = Field(None, exclude=True)
    events: int = Field(3000, ge=1)
    topic_words: int = Field(8000, ge=1)
    topic_width: int = Field(100, ge=1)
    style: bool = True  # each aspect also sees the score of `ending-only`
    rounds: int = Field(15, ge=1)


class Hcm(FittedModel, JudgeModel):
    """P(right) = sum_z P(z | all features) P(right | z, the features of aspect z), fitted by EM."""

    Config = HcmConfig

    def __init__(self, config: HcmConfig, aspects: Aspects, style: EndingOnly, weights: dict[str, Array]) -> None:
        self.config, self.aspects, self.style, self.weights = config, aspects, style, weights
        self.parser = load_parser(config.parser)
        self.background: list[Story] = []

    @classmethod
    def fit(
        cls, config: HcmConfig, records: Sequence[Story], training: Any, on_step: Callable[[int, int], None]
    ) -> Self:
        if config.stories is None:
            log.warning("the aspects are learnt from the cloze items alone. For more, pass --set stories=FILE.")
        background = background_stories(config.stories) if config.stories else []
        whole = [(*story.sentences, story.ending or "") for story in background]
        whole = whole or [(*story.sentences, story.candidates[(story.label or 1) - 1]) for story in records]
        parse = load_parser(config.parser).parse_cached
        aspects = Aspects.learn(
            _sentences(whole, parse), events=config.events, topics=config.topic_words, width=config.topic_width
        )
        model = cls(config, aspects, EndingOnly(EndingOnlyConfig(), {}), {})
        model.background = background
        styles = model.style.score(records)
        if config.style and len(records) >= _FOLDS:
            # Scores of endings that it has learnt would make the style look surer than it is.
            for fold in range(_FOLDS):
                kept = [story for place, story in enumerate(records) if place % _FOLDS != fold]
                styles[fold::_FOLDS] = EndingOnly.regress(EndingOnlyConfig(), kept).score(records[fold::_FOLDS])
            model.style = EndingOnly.regress(EndingOnlyConfig(), records)
        right = np.array([k == story.label for story in records for k in range(1, len(story.candidates) + 1)])
        features = model._features(records, styles, parse)
        model.weights = _fit_mixture(features, right, config.rounds, on_step)
        outcomes = zip(model._scores(records, features), ((story.label or 1) - 1 for story in records), strict=True)
        model.weights["scale"] *= best_scale(list(outcomes))
        return model

    def _features(
        self, stories: Sequence[Story], styles: list[list[float]], parse: Callable[[list[str]], list[Tree]]
    ) -> list[Array]:
        """For each aspect, (ending, feature)."""
        texts = [(*story.sentences[-self.max_sentences :], *story.candidates) for story in stories]
        rows = [
            [[*own, style, 1] for own in self.aspects.features(read[: -len(scores)], ending)]
            for read, scores in zip(_sentences(texts, parse), styles, strict=True)
            for ending, style in zip(read[-len(scores) :], scores, strict=True)
        ]
        return [np.array(aspect, np.float32) for aspect in zip(*rows, strict=True)]

    def _scores(self, stories: Sequence[Story], features: list[Array]) -> list[list[float]]:
        prior, likely = _parts(features, self.weights)
        right = (prior * likely).sum(axis=1).clip(1e-9, 1 - 1e-9)
        scores = iter((np.log(right / (1 - right)) * self.weights["scale"]).tolist())
        return [list(islice(scores, len(story.candidates))) for story in stories]

    def score(self, stories: Sequence[Story]) -> list[list[float]]:
        return self._scores(stories, self._features(stories, self.style.score(stories), self.parser.parse))

    def validate(self, records: Sequence[Story]) -> dict[str, float]:
        return {"accuracy": self.accuracy(records)}

    def provenance(self) -> dict[str, Any]:
        return {"parser": self.parser.hash, "background data": fingerprint(self.background)}

    def parameter_count(self) -> int:
        arrays = (self.aspects.follows, self.aspects.moods, self.aspects.vectors, *self.weights.values())
        return sum(array.size for array in arrays) + len(self.style.weights)

    def also_saw(self) -> set[bytes]:
        return set(map(record_key, self.background))

    def save(self, folder: Path, *, half: bool = False) -> None:
        aspects = self.aspects
        words = {"events": list(aspects.events), "topics": list(aspects.topics), "style": self.style.weights}
        write_json(folder / checkpoint.VOCABULARY, words)
        arrays = self.weights | {"follows": aspects.follows, "moods": aspects.moods, "vectors": aspects.vectors}
        checkpoint.write_tensors(folder / checkpoint.WEIGHTS, {name: torch.tensor(own) for name, own in arrays.items()})

    @classmethod
    def load(cls, folder: Path, config: HcmConfig) -> Self:
        words = checkpoint.read_json(folder, checkpoint.VOCABULARY)
        arrays = {name: own.numpy() for name, own in checkpoint.read_tensors(folder / checkpoint.WEIGHTS)[0].items()}
        with checkpoint.reading(folder, checkpoint.VOCABULARY):
            events, topics = ({word: k for k, word in enumerate(words[part])} for part in ("events", "topics"))
            aspects = Aspects(events, topics, *map(arrays.pop, ("follows", "moods", "vectors")))
            style = EndingOnly(EndingOnlyConfig(), words["style"])
        return cls(config, aspects, style, arrays)


def _sentences(stories: Sequence[Sequence[str]], parse: Callable[[list[str]], list[Tree]]) -> list[list[Sentence]]:
    trees = iter(parse([calm(text) for story in stories for text in story]))
    return [[Sentence.of(text, next(trees)) for text in story] for story in stories]


def _parts(features: list[Array], weights: dict[str, Array]) -> tuple[Any, Any]:
    """P(z), and P(right | z): each (ending, aspect)."""
    from scipy.special import expit, softmax

    logits = np.column_stack([own.astype(float) @ weights[f"aspect {z}"] for z, own in enumerate(features)])
    return softmax(np.hstack(features).astype(float) @ weights["gate"].T, axis=1), expit(logits)


def _fit_mixture(
    features: list[Array], right: Any, rounds: int, on_step: Callable[[int, int], None]
) -> dict[str, Array]:
    from sklearn.linear_model import LogisticRegression

    def fitted(inputs: Array, labels: Any, shares: Any) -> Any:
        return LogisticRegression(fit_intercept=False, max_iter=1000).fit(inputs, labels, shares).coef_

    weights = {"scale": np.ones(1, np.float32)}
    shares = np.full((len(right), _ASPECTS), 1 / _ASPECTS)
    every, aspects = np.tile(np.hstack(features), (_ASPECTS, 1)), np.repeat(range(_ASPECTS), len(right))
    for done in range(1, rounds + 1):
        weights |= {f"aspect {z}": fitted(own, right, shares[:, z])[0] for z, own in enumerate(features)}
        weights["gate"] = fitted(every, aspects, shares.T.ravel())
        prior, likely = _parts(features, weights)
        joint = prior * np.where(right[:, None], likely, 1 - likely)
        shares = joint / joint.sum(axis=1, keepdims=True)
        on_step(done, rounds)
    return weights
