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
        self.copies = config.copy_words
        self.hide_names = config.hide_names
        self.dropped_relations = config.drop_relations

    def for_inference(self, hardware: Hardware) -> None:
        pack_products(self.network, hardware)

    def explain(self, story: Story, endings: Sequence[str]) -> Insight:
        (passage,) = self.passages([story])
        story_words = StoryWords(self.vocabulary, passage.words)
        tokenised = self.parser.tokenise(endings)
        inputs = []
        for words in tokenised:
            forms = spelling.ending_forms(words[:-1], passage.words, self.vocabulary)
            inputs.append(torch.tensor([START, *story_words.read(forms)], device=self.device))
        pooled, attention = self.network.explain(self.plots([passage], [story_words]), inputs)
        attention_by_word = []
        for words, weights in zip(tokenised, attention, strict=True):
            attention_by_word.append(list(zip(words, weights.tolist(), strict=True)))
        return Insight([weights.tolist() for weights in pooled], attention_by_word)
