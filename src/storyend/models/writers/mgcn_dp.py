"""MGCN-DP as a writer (Huang et al. 2021)."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from storyend.models.writers.base import Insight
from storyend.models.writers.lexicon import StoryWords
from storyend.models.writers.mgcn_config import MgcnConfig
from storyend.models.writers.mgcn_network import MgcnNetwork
from storyend.models.writers.word_writer import WordWriter
from storyend.nn.hardware import Hardware
from storyend.nn.products import pack_products
from storyend.records import Story
from storyend.text import spelling
from storyend.text.vocabulary import START, Vocabulary


class MgcnDp(WordWriter):
    Config = MgcnConfig
    Network = MgcnNetwork
    config: MgcnConfig

    def __init__(self, config: MgcnConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.copies, self.hide_names = config.copy_words, config.hide_names
        self.dropped_relations = config.drop_relations

    def for_inference(self, hardware: Hardware) -> None:
        pack_products(self.network, hardware)

    def explain(self, story: Story, endings: Sequence[str]) -> Insight:
        (passage,) = self.passages([story])
        own = StoryWords(self.vocabulary, passage.words)
        texts = self.parser.tokenise(endings)
        forms = (spelling.ending_forms(words[:-1], passage.words, self.vocabulary) for words in texts)
        inputs = [torch.tensor([START, *own.read(words)], device=self.device) for words in forms]
        pooled, attention = self.network.explain(self.plots([passage], [own]), inputs)
        looks = [list(zip(words, rows.tolist(), strict=True)) for words, rows in zip(texts, attention, strict=True)]
        return Insight([weights.tolist() for weights in pooled], looks)
