"""The logic judge (Shang et al. 2019): a content unit, and a logic unit borrowed from NLI."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from random import Random
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import Field
from torch import Tensor

from storyend.errors import StoryEndError
from storyend.models.base import Loader, Stage
from storyend.models.judges.background import background_stories
from storyend.models.judges.esim import Esim, EsimConfig
from storyend.models.judges.hinge import Batch, HingeJudge, Item, score_unit
from storyend.models.judges.wrong_endings import cloze_items, written_items
from storyend.nn.content import ContentUnit, Texts
from storyend.nn.dropout import Dropout
from storyend.nn.embedding import WordVectors
from storyend.nn.layout import Layout
from storyend.nn.mood import MoodUnit
from storyend.nn.recurrent import Recurrent
from storyend.records import NLI_LABELS, Pair, Story
from storyend.settings import LISTED, Settings
from storyend.text.sentiment import sentiment
from storyend.text.stories import fingerprint, record_key
from storyend.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)
TRACKED = 4  # the last sentences, whose logic is followed
_BATCH = 64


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
    shorten_stories: float = Field(0.1, ge=0, le=1)
    stories: str | None = Field(None, exclude=True)  # this run's alone: a fine-tuning must not look for the file
    wrong_endings: str | None = Field(None, exclude=True)
    written_share: float = Field(1.0, ge=0, le=4)
    rehearsal: float = Field(0.25, ge=0, le=4)
    pretrain_epochs: int = Field(2, ge=1)
    pretrain_batch_size: int = Field(128, ge=1)
    pretrain_learning_rate: float = Field(2e-3, gt=0)


class Logic(HingeJudge):
    Config = LogicConfig
    settled_by_prepare = ("esim", "esim_config")
    training_defaults = {"epochs": 6, "batch_size": 32, "warmup_steps": 20, "average": 0.99}  # noqa: RUF012
    config: LogicConfig

    def __init__(self, config: LogicConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        esim = config.esim_config or EsimConfig()
        self.esim = Esim(esim, vocabulary)
        self.tunes_esim = "logic" in config.units and not config.freeze_esim
        if not self.tunes_esim:
            self.esim.requires_grad_(False)
        self.esim.classifier.requires_grad_(self.tunes_esim and config.nli_probabilities)
        self.dropout = Dropout(config.dropout)
        self.words = self.content = self.tracker = None
        inputs = 0
        if "content" in config.units:
            self.words = self.esim.words if config.esim_vectors else WordVectors(len(vocabulary), esim.word_width)
            self.content = ContentUnit(
                "gru", inputs=esim.word_width, width=config.width, dropout=config.dropout, ending_as_story=True
            )
            inputs += (2 + config.products) * 2 * config.width
        if "logic" in config.units:
            features = esim.width + len(NLI_LABELS) * config.nli_probabilities
            self.tracker = Recurrent("gru", inputs=features, width=config.tracker_width, both_ways=True)
            inputs += TRACKED * 2 * config.tracker_width
        self.scorer = score_unit(inputs=inputs, width=config.score_width, dropout=config.dropout)
        self.mood = MoodUnit(sentences=TRACKED) if config.sentiment else None
        self._mixed_in: list[tuple[float, list[Item]]] = []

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
        made = [replace(item, made=True) for item in super().examples(stories)]
        if self.mood:
            # Endings that were turned round by rule would teach the mood unit the rule, so it sees none.
            made = [_adding(item, "moods", torch.zeros(len(item.endings), TRACKED + 1)) for item in made]
        extracted = self._extracted(made)
        self._mixed_in = [(config.rehearsal, made if self.tunes_esim else extracted)]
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
        """After pre-training, other items join each batch, so that no fold ever holds them out.

        Cloze items have no ending that is off the topic, so without rehearsal the judge forgets those.
        """
        if rng and not examples[0].made:
            drawn = [rng.choices(items, k=round(share * len(examples))) for share, items in self._mixed_in]
            examples = [*examples, *chain(*drawn)]
        return super().batch(examples, rng)

    def entailments(self, pairs: Sequence[Pair]) -> Tensor | None:
        return self.esim.classify(pairs) if self.tracker else None

    def also_saw(self) -> set[bytes]:
        return set(map(record_key, self._stories))

    def provenance(self) -> dict[str, Any]:
        return {"pre-training data": fingerprint(self._stories), "written data": fingerprint(self._written)}

    def examples(self, records: Sequence[Story]) -> list[Item]:
        items = super().examples(records)
        if self.mood:
            items = [_adding(item, "moods", _moods(story)) for item, story in zip(items, records, strict=True)]
        return items if self.tunes_esim else self._extracted(items)

    @torch.no_grad()
    def _extracted(self, items: list[Item]) -> list[Item]:
        """With the features of ESIM as it now is, which are thus computed once for all epochs."""
        if self.tracker is None:
            return items
        self.esim.eval()
        extracted = []
        for start in range(0, len(items), _BATCH):
            some = items[start : start + _BATCH]
            features = self.extract(self.batch(some).texts).cpu().split([len(item.endings) for item in some])
            extracted += [_adding(item, "esim", own) for item, own in zip(some, features, strict=True)]
        return extracted

    def extract(self, texts: Texts) -> Tensor:
        """(ending, TRACKED, feature): ESIM on each of the last sentences against the ending."""
        plots, endings = texts.plots, texts.endings
        present = _tracked(texts)
        back = torch.arange(-TRACKED, 0, device=self.device)
        premises = (plots.lengths.cumsum(0)[endings.owners, None] + back)[present]
        hypotheses = len(plots.owners) + present.nonzero()[:, 0]
        # Earlier sentences are not the logic unit's to read, so they are not encoded either.
        used, pairs = torch.stack([premises, hypotheses]).unique(return_inverse=True)
        tokens, sentences = texts.sentences.take(used)
        hidden = self.esim.compare(texts.ids[tokens], sentences, *pairs).float()
        if self.config.nli_probabilities:
            hidden = torch.cat([hidden, self.esim.logits(hidden).softmax(dim=1)], dim=1)
        return hidden.new_zeros(*present.shape, hidden.shape[1]).index_put((present,), hidden)

    def raw_scores(self, batch: Batch) -> Tensor:
        texts, present = batch.texts, _tracked(batch.texts)
        parts = []
        if self.content and self.words:
            plot, ending = self.content(self.words(texts.ids), texts)
            parts += [plot, ending, plot * ending][: 2 + self.config.products]
        if self.tracker:
            features = batch.features["esim"] * present[..., None] if "esim" in batch.features else self.extract(texts)
            steps = Layout([TRACKED] * len(features), self.device)
            parts.append(self.tracker(self.dropout(features.flatten(0, 1)), steps).view(len(features), -1))
        scores: Tensor = self.scorer(torch.cat(parts, dim=1)).squeeze(1)
        if self.mood:
            moods = batch.features["moods"]
            scores = scores + self.mood(moods[:, :TRACKED] * present, moods[:, TRACKED:])
        return scores


def _tracked(texts: Texts) -> Tensor:
    """(ending, TRACKED): whether the story has that sentence. A shorter one is padded in front."""
    lengths = texts.plots.lengths[texts.endings.owners, None]
    return torch.arange(TRACKED, 0, -1, device=lengths.device) <= lengths


def _moods(story: Story) -> Tensor:
    """(ending, TRACKED + 1): the sentiment of the last sentences, and of the ending."""
    plot = [*[0.0] * TRACKED, *map(sentiment, story.sentences[-TRACKED:])][-TRACKED:]
    return torch.tensor([[*plot, sentiment(ending)] for ending in story.candidates])


def _adding(item: Item, name: str, features: Tensor) -> Item:
    return replace(item, features={**item.features, name: features})
