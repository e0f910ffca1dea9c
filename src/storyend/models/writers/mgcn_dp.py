"""MGCN-DP as a writer (Huang et al. 2021)."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from storyend.errors import StoryEndError, suggest
from storyend.models.writers.base import Insight
from storyend.models.writers.lexicon import StoryWords
from storyend.models.writers.mgcn_config import MgcnConfig
from storyend.models.writers.mgcn_network import MgcnNetwork
from storyend.models.writers.word_writer import WordWriter
from storyend.nn.hardware import Hardware
from storyend.nn.products import pack_products
from storyend.records import Story
from storyend.text import spelling
from storyend.text.graphs import relation_type
from storyend.text.vocabulary import START, Vocabulary

# The relations of Universal Dependencies 2, except `root`, which is not an arc.
_UNIVERSAL_RELATIONS = frozenset(
    """acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse dislocated expl fixed
    flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis punct reparandum vocative xcomp""".split()
)


class MgcnDp(WordWriter):
    Config = MgcnConfig
    Network = MgcnNetwork
    config: MgcnConfig

    def __init__(self, config: MgcnConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.copies = config.copy_words
        self.hide_names = config.hide_names
        self.dropped_relations = config.drop_relations

    def check_settings(self, records: Sequence[Story]) -> None:
        unknown = [name for name in self.dropped_relations if relation_type(name) not in _UNIVERSAL_RELATIONS]
        if not unknown:
            return
        known = set(_UNIVERSAL_RELATIONS)
        for passage in self.examples(records):  # the user's parser may have labels of its own
            for tree in passage.trees:
                known.update(map(relation_type, tree.relations))
        known.discard("root")
        for name in unknown:
            if relation_type(name) not in known:
                raise StoryEndError(f"drop_relations: no arc has the label {name}. {suggest(name, sorted(known))}")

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
