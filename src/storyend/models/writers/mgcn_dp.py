"""MGCN-DP as a writer (Huang et al. 2021)."""

from __future__ import annotations

from storyend.models.writers.mgcn_config import MgcnConfig
from storyend.models.writers.mgcn_network import MgcnNetwork
from storyend.models.writers.word_writer import WordWriter
from storyend.text.vocabulary import Vocabulary


class MgcnDp(WordWriter):
    Config = MgcnConfig
    Network = MgcnNetwork
    config: MgcnConfig

    def __init__(self, config: MgcnConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.copies, self.hide_names = config.copy_words, config.hide_names
        self.dropped_relations = config.drop_relations
