"""HEPA (Cai et al. 2017): a hierarchical LSTM encoder of the plot, with attention from the ending."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import torch
from pydantic import Field
from torch import Tensor

from storyend.models.base import Loader
from storyend.models.judges.hinge import Batch, HingeJudge, score_unit
from storyend.models.judges.reading import ReadingConfig, choose_words, word_vectors
from storyend.nn.content import ContentUnit
from storyend.records import Story
from storyend.text.vocabulary import Vocabulary


class HepaConfig(ReadingConfig):
    width: int = Field(64, ge=1)
    dropout: float = Field(0.3, ge=0, lt=1)
    shorten_stories: float = Field(0.0, ge=0, le=1)


class Hepa(HingeJudge):
    Config = HepaConfig
    training_defaults = {"epochs": 6, "batch_size": 32, "warmup_steps": 20, "average": 0.99}  # noqa: RUF012

    def __init__(self, config: HepaConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.words = word_vectors(config, vocabulary)
        self.content = ContentUnit(
            "lstm", inputs=config.word_width, width=config.width, dropout=config.dropout, ending_as_story=False
        )
        self.scorer = score_unit(inputs=4 * config.width, width=2 * config.width, dropout=config.dropout)

    @classmethod
    def prepare(cls, config: HepaConfig, records: Sequence[Story], load: Loader) -> Self:
        texts = (text for story in records for text in (*story.sentences, *story.candidates))
        vocabulary, vectors = choose_words(config, texts)
        model = cls(config, vocabulary)
        if vectors:
            model.words.adopt(vectors, vocabulary.words)
        return model

    def raw_scores(self, batch: Batch) -> Tensor:
        plot, ending = self.content(self.words(batch.texts.ids), batch.texts)
        scores: Tensor = self.scorer(torch.cat([plot, ending], dim=1))
        return scores.squeeze(1)
