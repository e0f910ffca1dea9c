"""The logic judge (Shang et al. 2019): a content unit, and a logic unit borrowed from NLI."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from storyend.errors import StoryEndError
from storyend.metrics.calibration import Outcome
from storyend.models.base import Loader, Loss, Stage
from storyend.models.judges import overlap
from storyend.models.judges.background import background_stories
from storyend.models.judges.diagnosis import COLUMNS, SCANNED, DiagnosisHead, Readout, by_story, labels_of, level_loss
from storyend.models.judges.esim import Esim, EsimConfig
from storyend.models.judges.hinge import Batch, HingeJudge, Item, score_unit
from storyend.models.judges.wrong_endings import cloze_items, written_items
from storyend.nn.content import ContentUnit, Texts
from storyend.nn.dropout import Dropout
from storyend.nn.embedding import WordVectors
from storyend.nn.layout import Layout
from storyend.nn.mood import MoodUnit
from storyend.nn.recurrent import Recurrent
from storyend.nn.scan import Scan, ScanUnit
from storyend.protocols import Diagnosis
from storyend.records import NLI_LABELS, Pair, Story
from storyend.settings import LISTED, Settings
from storyend.text.sentiment import sentiment
from storyend.text.stories import fingerprint, record_key
from storyend.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)
TRACKED = 4  # the number of last sentences that the logic unit compares with the ending
_BATCH_SIZE = 64
_LEVEL_WEIGHT = 0.5
_OVERLAP_SCALE = 4.0  # a few shares would otherwise be lost among ESIM's features


class LogicConfig(Settings):
    units: Annotated[list[Literal["content", "logic"]], LISTED] = Field(["content", "logic"], min_length=1)
    esim: str = "esim"
    esim_config: EsimConfig | None = None  # copied from that model, whose weights the checkpoint holds
    freeze_esim: bool = True
    width: int = Field(96, ge=1)
    tracker_width: int = Field(48, ge=1)
    score_width: int = Field(128, ge=1)
    dropout: float = Field(0.2, ge=0, lt=1)

    # Departures from the paper.
    esim_vectors: bool = True
    nli_probabilities: bool = True
    products: bool = True
    sentiment: bool = True
    diagnosis: bool = False  # reads every sentence, and learns to say what is wrong
    shorten_stories: float = Field(0.1, ge=0, le=1)
    stories: str | None = Field(None, exclude=True)  # not saved: fine-tuning must not look for the file
    wrong_endings: str | None = Field(None, exclude=True)
    written_share: float = Field(1.0, ge=0, le=4)
    rehearsal: float = Field(0.25, ge=0, le=4)
    pretrain_epochs: int = Field(2, ge=1)
    pretrain_batch_size: int = Field(128, ge=1)
    pretrain_learning_rate: float = Field(2e-3, gt=0)

    @model_validator(mode="after")
    def _diagnosis_has_both_units(self) -> Self:
        if self.diagnosis and set(self.units) != {"content", "logic"}:
            raise ValueError("diagnosis needs both the content unit and the logic unit")
        return self


class Logic(HingeJudge):
    Config = LogicConfig
    settled_by_prepare = ("esim", "esim_config")
    extended_by = ("diagnosis",)
    extra_columns = COLUMNS
    training_defaults = {"epochs": 6, "batch_size": 32, "warmup_steps": 20, "average": 0.99}  # noqa: RUF012
    config: LogicConfig

    def __init__(self, config: LogicConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        esim_config = config.esim_config or EsimConfig()
        self.esim = Esim(esim_config, vocabulary)
        self.tunes_esim = "logic" in config.units and not config.freeze_esim
        if not self.tunes_esim:
            self.esim.requires_grad_(False)
        self.esim.classifier.requires_grad_(self.tunes_esim and config.nli_probabilities)
        self.dropout = Dropout(config.dropout)
        self.words = self.content = self.tracker = None
        scorer_inputs = 0
        if "content" in config.units:
            word_width = esim_config.word_width
            self.words = self.esim.words if config.esim_vectors else WordVectors(len(vocabulary), word_width)
            self.content = ContentUnit(
                "gru", inputs=word_width, width=config.width, dropout=config.dropout, ending_as_story=True
            )
            content_vectors = 3 if config.products else 2  # the plot, the ending, and perhaps their product
            scorer_inputs += content_vectors * 2 * config.width
        if "logic" in config.units:
            features = esim_config.width
            if config.nli_probabilities:
                features += len(NLI_LABELS)
            self.tracker = Recurrent("gru", inputs=features, width=config.tracker_width, both_ways=True)
            scorer_inputs += TRACKED * 2 * config.tracker_width
        self.scorer = score_unit(inputs=scorer_inputs, width=config.score_width, dropout=config.dropout)
        self.mood = MoodUnit(sentences=TRACKED) if config.sentiment else None
        self._mixed_in: list[tuple[float, list[Item]]] = []  # pools of extra items, each with its share of a batch
        self.scan: ScanUnit | None = None
        self.head: DiagnosisHead | None = None
        self.extend(config)

    def extend(self, config: LogicConfig) -> None:
        self.config = config
        self.compared = SCANNED if config.diagnosis else TRACKED  # the number of last sentences that ESIM reads
        if not config.diagnosis:
            return
        esim_features = self.esim.config.width + config.nli_probabilities * len(NLI_LABELS)
        self.scan = ScanUnit(
            pair_inputs=esim_features + overlap.SENTENCE_FEATURES,
            ending_inputs=2 * config.width + overlap.ENDING_FEATURES,
            width=config.score_width,
            dropout=config.dropout,
        )
        self.head = DiagnosisHead(ending_width=config.score_width, sentence_width=config.score_width)

    @classmethod
    def prepare(cls, config: LogicConfig, records: Sequence[Story], load: Loader) -> Self:
        esim = load(config.esim)
        if not isinstance(esim, Esim):
            raise StoryEndError(f"{config.esim} is no ESIM. Set esim to a folder that `storyend train esim` wrote.")
        model = cls(config.model_copy(update={"esim_config": esim.config}), esim.vocabulary)
        model.esim.load_state_dict(esim.state_dict())
        return model

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.esim.train(mode and self.tunes_esim)
        return self

    @cached_property
    def _stories(self) -> list[Story]:
        return [] if self.config.stories is None else background_stories(self.config.stories)

    @cached_property
    def _written(self) -> list[Story]:
        return written_items(self._stories, self.config.wrong_endings) if self.config.wrong_endings else []

    def stages(self, records: Sequence[Story]) -> list[Stage]:
        config = self.config
        if not self._stories:
            return super().stages(records)
        log.info("pre-training on %d stories, against wrong endings made by rule", len(self._stories))
        stories = cloze_items(self._stories, self.vocabulary, self.esim.words.weight)
        synthetic = [replace(item, synthetic=True) for item in self._items(stories)]
        if self.mood:
            # Endings that were reversed by rule would teach the mood unit that rule, so its inputs are zero here.
            synthetic = [
                _with_feature(item, "moods", torch.zeros(len(item.endings), TRACKED + 1)) for item in synthetic
            ]
        extracted = self._with_esim_features(synthetic)
        self._mixed_in = [(config.rehearsal, synthetic if self.tunes_esim else extracted)]
        if self._written:
            self._mixed_in.append((config.written_share, self.examples(self._written)))
        in_esim = {id(parameter) for parameter in self.esim.parameters()}
        parameters = [parameter for parameter in self.trainable() if id(parameter) not in in_esim]
        settings = {
            "epochs": config.pretrain_epochs,
            "decay_epochs": config.pretrain_epochs,
            "batch_size": config.pretrain_batch_size,
            "learning_rate": config.pretrain_learning_rate,
            "optimizer": "muon",
        }
        return [Stage("pretrain", extracted, parameters, settings), *super().stages(records)]

    def batch(self, examples: Sequence[Item], rng: Random | None = None) -> Batch:
        """After pre-training, extra items are added to each batch. Adding them here keeps them out of the folds.

        Cloze items have no off-topic endings, so without rehearsal the judge forgets how to reject those.
        """
        if rng and not examples[0].synthetic:
            extra = []
            for share, items in self._mixed_in:
                extra += rng.choices(items, k=round(share * len(examples)))
            examples = [*examples, *extra]
        return super().batch(examples, rng)

    def entailments(self, pairs: Sequence[Pair]) -> Tensor | None:
        return self.esim.classify(pairs) if self.tracker else None

    def also_saw(self) -> set[bytes]:
        return set(map(record_key, self._stories))

    def provenance(self) -> dict[str, Any]:
        return {"pre-training data": fingerprint(self._stories), "written data": fingerprint(self._written)}

    def examples(self, records: Sequence[Story]) -> list[Item]:
        items = self._items(records)
        if self.mood:
            items = [_with_feature(item, "moods", _moods(story)) for item, story in zip(items, records, strict=True)]
        return items if self.tunes_esim else self._with_esim_features(items)

    def _items(self, stories: Sequence[Story]) -> list[Item]:
        items = super().examples(stories)
        if not self.head:
            return items
        described = []
        for item, story in zip(items, stories, strict=True):
            features = {
                "labels": torch.tensor(labels_of(story)),
                "sentence overlaps": _OVERLAP_SCALE * overlap.sentence_overlaps(story, SCANNED),
                "ending overlaps": _OVERLAP_SCALE * overlap.ending_overlaps(story, self.vocabulary),
            }
            described.append(replace(item, features=features))
        return described

    @torch.no_grad()
    def _with_esim_features(self, items: list[Item]) -> list[Item]:
        """Adds the features from ESIM's current weights, so that they are computed once for all epochs."""
        if self.tracker is None:
            return items
        self.esim.eval()
        extracted = []
        for start in range(0, len(items), _BATCH_SIZE):
            batch = items[start : start + _BATCH_SIZE]
            features = self.extract(self.batch(batch).texts).cpu()
            by_item = features.split([len(item.endings) for item in batch])
            for item, item_features in zip(batch, by_item, strict=True):
                extracted.append(_with_feature(item, "esim", item_features))
        return extracted

    def extract(self, texts: Texts) -> Tensor:
        """(ending, compared, feature): ESIM's features for each of the last sentences, paired with the ending."""
        plots, endings = texts.plots, texts.endings
        present = _present(texts, self.compared)
        plot_ends = plots.lengths.cumsum(0)[endings.owners, None]
        offsets = torch.arange(-self.compared, 0, device=self.device)
        # Both are (pair,), indices into `texts.sentences`, where the endings follow all the plots' sentences.
        premises = (plot_ends + offsets)[present]
        hypotheses = len(plots.owners) + present.nonzero()[:, 0]
        # Only the sentences that are in a pair are encoded.
        used, pairs = torch.stack([premises, hypotheses]).unique(return_inverse=True)
        tokens, sentences = texts.sentences.take(used)
        hidden = self.esim.compare(texts.ids[tokens], sentences, pairs[0], pairs[1]).float()
        if self.config.nli_probabilities:
            hidden = torch.cat([hidden, self.esim.logits(hidden).softmax(dim=1)], dim=1)
        return hidden.new_zeros(*present.shape, hidden.shape[1]).index_put((present,), hidden)

    def raw_scores(self, batch: Batch) -> Tensor:
        scores, _ = self._score_and_scan(batch)
        return scores

    def _score_and_scan(self, batch: Batch) -> tuple[Tensor, Scan | None]:
        texts, present = batch.texts, _present(batch.texts, self.compared)
        parts = []
        if self.content and self.words:
            plot, ending = self.content(self.words(texts.ids), texts)
            parts += [plot, ending]
            if self.config.products:
                parts.append(plot * ending)
        if self.tracker:
            # Cached features are masked again, because the story may have been shortened since.
            features = batch.features["esim"] * present[..., None] if "esim" in batch.features else self.extract(texts)
            steps = Layout([TRACKED] * len(features), self.device)
            states = self.tracker(self.dropout(features[:, -TRACKED:].flatten(0, 1)), steps)
            parts.append(states.view(len(features), -1))
        scores: Tensor = self.scorer(torch.cat(parts, dim=1)).squeeze(1)
        if self.mood:
            moods = batch.features["moods"]
            scores = scores + self.mood(moods[:, :TRACKED] * present[:, -TRACKED:], moods[:, TRACKED:])
        if self.scan is None:
            return scores, None
        pairs = torch.cat([features, batch.features["sentence overlaps"]], dim=2)
        scan = self.scan(pairs, present, torch.cat([ending, batch.features["ending overlaps"]], dim=1))
        return scores + scan.scores, scan

    def _readout(self, head: DiagnosisHead, batch: Batch) -> Readout:
        scores, scan = self._score_and_scan(batch)
        assert scan is not None
        readout: Readout = head(scores, scan.endings, scan.sentences, _present(batch.texts, SCANNED))
        return readout

    def forward(self, batch: Batch, step: int) -> dict[str, Loss]:
        if self.head is None:
            return super().forward(batch, step)
        readout = self._readout(self.head, batch)
        endings = batch.texts.endings
        is_right = endings.positions == batch.right[endings.owners]
        return {
            **self.hinge_losses(readout.scores, batch),
            "level": level_loss(readout.scores, is_right, _LEVEL_WEIGHT),
            **self.head.losses(readout, batch.features["labels"]),
        }

    def calibrate(self, outcomes: Sequence[Outcome]) -> None:
        super().calibrate(outcomes)
        if self.head:
            self.head.calibrate(outcomes)

    def can_diagnose(self) -> bool:
        return self.head is not None

    @torch.no_grad()
    def diagnose(self, stories: Sequence[Story]) -> list[list[Diagnosis]] | None:
        if self.head is None:
            return None
        items = self.examples(stories)
        diagnoses = []
        for start in range(0, len(items), _BATCH_SIZE):
            batch = self.batch(items[start : start + _BATCH_SIZE])
            diagnoses += self.head.diagnoses(self._readout(self.head, batch))
        return by_story(stories, diagnoses)


def _present(texts: Texts, count: int) -> Tensor:
    """(ending, count): whether the story has each of `count` last sentences. A shorter one is padded in front."""
    lengths = texts.plots.lengths[texts.endings.owners, None]
    return torch.arange(count, 0, -1, device=lengths.device) <= lengths


def _moods(story: Story) -> Tensor:
    """(ending, TRACKED + 1): the sentiment of the last sentences, and of the ending."""
    sentiments = [sentiment(sentence) for sentence in story.sentences[-TRACKED:]]
    plot = [0.0] * (TRACKED - len(sentiments)) + sentiments
    return torch.tensor([[*plot, sentiment(ending)] for ending in story.candidates])


def _with_feature(item: Item, name: str, features: Tensor) -> Item:
    return replace(item, features={**item.features, name: features})
