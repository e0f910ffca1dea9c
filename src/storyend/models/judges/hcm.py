"""The Hidden Coherence Model (Chaturvedi et al. 2017): a hidden variable picks the aspect that judges an ending."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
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
_FOLDS = 5
_ASPECTS = 3

_Parse = Callable[[list[str]], list[Tree]]
_Probabilities = NDArray[np.float64]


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
        self.config = config
        self.aspects = aspects
        self.style = style
        self.weights = weights
        self.parser = load_parser(config.parser)
        self.background: list[Story] = []

    @classmethod
    def fit(
        cls, config: HcmConfig, records: Sequence[Story], training: Any, on_step: Callable[[int, int], None]
    ) -> Self:
        if config.stories is None:
            log.warning("the aspects are trained on the cloze items alone. For more, pass --set stories=FILE.")
        background = background_stories(config.stories) if config.stories else []
        if background:
            complete_stories = [(*story.sentences, story.ending or "") for story in background]
        else:
            complete_stories = [(*story.sentences, story.candidates[_right_index(story)]) for story in records]
        parse = load_parser(config.parser).parse_cached
        analysed = _analyse(complete_stories, parse)
        aspects = Aspects.learn(analysed, events=config.events, topics=config.topic_words, width=config.topic_width)
        model = cls(config, aspects, EndingOnly(EndingOnlyConfig(), {}), {})
        model.background = background

        style_scores = model.style.score(records)  # all 0 so far
        if config.style and len(records) >= _FOLDS:
            # Cross-validated, because scores on its own training data would make the style look too reliable.
            for fold in range(_FOLDS):
                kept = [story for index, story in enumerate(records) if index % _FOLDS != fold]
                fold_style = EndingOnly.regress(EndingOnlyConfig(), kept)
                style_scores[fold::_FOLDS] = fold_style.score(records[fold::_FOLDS])
            model.style = EndingOnly.regress(EndingOnlyConfig(), records)

        is_right = []
        for story in records:
            is_right += [number == story.label for number in range(1, len(story.candidates) + 1)]
        features = model._features(records, style_scores, parse)
        model.weights = _fit_mixture(features, np.array(is_right), config.rounds, on_step)
        outcomes = zip(model._scores(records, features), map(_right_index, records), strict=True)
        model.weights["scale"] *= best_scale(list(outcomes))
        return model

    def _features(self, stories: Sequence[Story], style_scores: list[list[float]], parse: _Parse) -> list[Array]:
        """For each aspect, (ending, feature). The last two features are the style score, and 1 for a bias."""
        texts = [(*story.sentences[-self.max_sentences :], *story.candidates) for story in stories]
        rows = []  # (ending, aspect, feature)
        for sentences, scores in zip(_analyse(texts, parse), style_scores, strict=True):
            plot, endings = sentences[: -len(scores)], sentences[-len(scores) :]
            for ending, style in zip(endings, scores, strict=True):
                rows.append([[*features, style, 1] for features in self.aspects.features(plot, ending)])
        return [np.array(aspect, np.float32) for aspect in zip(*rows, strict=True)]

    def _scores(self, stories: Sequence[Story], features: list[Array]) -> list[list[float]]:
        """The calibrated log-odds that each ending is right."""
        prior, right_given_aspect = _mixture_terms(features, self.weights)
        right = (prior * right_given_aspect).sum(axis=1).clip(1e-9, 1 - 1e-9)
        log_odds = np.log(right / (1 - right))
        scores = iter((log_odds * self.weights["scale"]).tolist())
        return [list(islice(scores, len(story.candidates))) for story in stories]

    def score(self, stories: Sequence[Story]) -> list[list[float]]:
        features = self._features(stories, self.style.score(stories), self.parser.parse)
        return self._scores(stories, features)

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
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        checkpoint.write_tensors(folder / checkpoint.WEIGHTS, tensors)

    @classmethod
    def load(cls, folder: Path, config: HcmConfig) -> Self:
        words = checkpoint.read_json(folder, checkpoint.VOCABULARY)
        tensors, _ = checkpoint.read_tensors(folder / checkpoint.WEIGHTS)
        arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
        with checkpoint.reading(folder, checkpoint.VOCABULARY):
            events = {event: index for index, event in enumerate(words["events"])}
            topics = {word: index for index, word in enumerate(words["topics"])}
            aspects = Aspects(events, topics, arrays.pop("follows"), arrays.pop("moods"), arrays.pop("vectors"))
            style = EndingOnly(EndingOnlyConfig(), words["style"])
        return cls(config, aspects, style, arrays)


def _right_index(story: Story) -> int:
    return (story.label or 1) - 1


def _analyse(stories: Sequence[Sequence[str]], parse: _Parse) -> list[list[Sentence]]:
    """Parses all the stories' sentences in one call, and extracts their events, topics and sentiment."""
    trees = iter(parse([calm(text) for story in stories for text in story]))
    analysed = []
    for story in stories:
        analysed.append([Sentence.of(text, next(trees)) for text in story])
    return analysed


def _mixture_terms(features: list[Array], weights: dict[str, Array]) -> tuple[_Probabilities, _Probabilities]:
    """P(z), and P(right | z): each (ending, aspect)."""
    from scipy.special import expit, softmax

    aspect_logits = [inputs.astype(float) @ weights[f"aspect {z}"] for z, inputs in enumerate(features)]
    gate_logits = np.hstack(features).astype(float) @ weights["gate"].T
    return softmax(gate_logits, axis=1), expit(np.column_stack(aspect_logits))


def _fit_mixture(
    features: list[Array], is_right: NDArray[np.bool_], rounds: int, on_step: Callable[[int, int], None]
) -> dict[str, Array]:
    """Runs `rounds` of EM. Returns the weights of each aspect's classifier, and of the gate that gives P(z)."""
    from sklearn.linear_model import LogisticRegression

    def regress(inputs: Array, labels: NDArray[np.generic], sample_weights: _Probabilities) -> Array:
        regression = LogisticRegression(fit_intercept=False, max_iter=1000).fit(inputs, labels, sample_weights)
        coefficients: Array = regression.coef_
        return coefficients

    weights = {"scale": np.ones(1, np.float32)}
    posterior: _Probabilities = np.full((len(is_right), _ASPECTS), 1 / _ASPECTS)
    # The gate is trained on each ending once for each aspect, weighted by that aspect's posterior.
    gate_inputs = np.tile(np.hstack(features), (_ASPECTS, 1))
    gate_labels = np.repeat(range(_ASPECTS), len(is_right))
    for done in range(1, rounds + 1):
        # M step.
        for z, inputs in enumerate(features):
            weights[f"aspect {z}"] = regress(inputs, is_right, posterior[:, z])[0]
        weights["gate"] = regress(gate_inputs, gate_labels, posterior.T.ravel())
        # E step.
        prior, right_given_aspect = _mixture_terms(features, weights)
        joint = prior * np.where(is_right[:, None], right_given_aspect, 1 - right_given_aspect)
        posterior = joint / joint.sum(axis=1, keepdims=True)
        on_step(done, rounds)
    return weights
