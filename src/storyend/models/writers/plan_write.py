"""Plan-and-Write (Yao et al. 2019), static schema: plan the ending's keyword, then write from the storyline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from storyend.models.base import Loss
from storyend.models.writers.lexicon import Passage, StoryWords
from storyend.models.writers.seq2seq import Seq2SeqConfig, Seq2SeqNetwork
from storyend.models.writers.word_network import Context, Plots
from storyend.models.writers.word_writer import Batch, WordWriter
from storyend.nn.layout import Layout
from storyend.nn.recurrent import Recurrent
from storyend.text.keywords import keywords
from storyend.text.vocabulary import SPECIALS


class PlanWriteNetwork(Seq2SeqNetwork):
    def __init__(self, config: Seq2SeqConfig, vocabulary_size: int) -> None:
        super().__init__(config, vocabulary_size)
        hidden = config.hidden
        self.planner = Recurrent("lstm", inputs=config.width, width=hidden, both_ways=False)
        self.next_keyword = nn.Sequential(nn.Linear(2 * hidden, config.width), nn.Tanh())
        self.keyword_bias = nn.Parameter(torch.zeros(vocabulary_size))
        self.storyline = Recurrent("lstm", inputs=config.width, width=hidden // 2, both_ways=True)

    def plan(self, plots: Plots, summary: Tensor) -> Tensor:
        """(story, word): logits of the next keyword, from the keywords so far and from the story."""
        assert plots.keywords is not None
        states = self.planner(self.embed(plots.keywords), plots.stories)
        history = self.planner.final(states, plots.stories)
        logits: Tensor = self.next_keyword(torch.cat([history, summary], dim=1)) @ self.words.weight.T
        return logits.float() + self.keyword_bias

    def encode(self, plots: Plots) -> Context:
        states, summary = self.read(plots)
        planned = best_keywords(self.plan(plots, summary))
        return self.context_for(plots, states, summary, planned)

    def context_for(self, plots: Plots, states: Tensor, summary: Tensor, planned: Tensor) -> Context:
        """The decoder attends to the words' `states`, and to a storyline that ends in `planned`: (story,) keywords."""
        assert plots.keywords is not None
        device = planned.device
        keyword_owners = torch.cat([plots.stories.owners, torch.arange(len(planned), device=device)])
        keyword_ids = torch.cat([plots.keywords, planned])[keyword_owners.argsort(stable=True)]
        storylines = Layout(plots.stories.lengths + 1, device)
        keyword_states = self.storyline(self.embed(keyword_ids), storylines).float()

        story_order = torch.cat([plots.joined.owners, storylines.owners]).argsort(stable=True)
        nodes = torch.cat([states, keyword_states]).index_select(0, story_order)
        memory = self.decoder.remember(nodes, Layout(plots.joined.lengths + storylines.lengths, device))
        initial_state = self.decoder.begin(summary + self.storyline.final(keyword_states, storylines))
        return Context([memory], (initial_state,))


def best_keywords(logits: Tensor) -> Tensor:
    """(story, word) to (story,): the most likely word that is not a special token."""
    return len(SPECIALS) + logits[:, len(SPECIALS) :].argmax(dim=1)


class PlanWrite(WordWriter):
    Config = Seq2SeqConfig
    Network = PlanWriteNetwork

    def plots(self, passages: Sequence[Passage], words: Sequence[StoryWords]) -> Plots:
        keyword_ids = []
        for passage in passages:
            keyword_ids += self._keywords(passage.sentences)
        return replace(super().plots(passages, words), keywords=torch.tensor(keyword_ids, device=self.device))

    def _keywords(self, sentences: Sequence[Sequence[str]]) -> list[int]:
        return self.vocabulary.encode(word or "" for word in keywords(sentences, self.vocabulary))

    def forward(self, batch: Batch, step: int) -> dict[str, Loss]:
        """Both parts are trained on the reference's keyword. Validation also reports the loss given the planned one."""
        network, plots = self.network, batch.plots
        targets = batch.targets.split(batch.endings.lengths.tolist())
        endings = [self.vocabulary.spell(ids.tolist()) for ids in targets]
        gold_keywords = plots.ids.new_tensor([self._keywords([ending])[0] for ending in endings])
        states, summary = network.read(plots)
        logits = network.plan(plots, summary)

        def word_loss(planned: Tensor, weight: float) -> Loss:
            context = network.context_for(plots, states, summary, planned)
            losses = network.losses(context, batch.inputs, batch.targets, batch.endings)
            return Loss(losses.sum(), len(losses), weight)

        # The keyword counts as one more word of its ending.
        keyword_loss = Loss(cross_entropy(logits, gold_keywords, reduction="sum"), len(batch.targets))
        terms = {}
        if not self.training:
            terms["words"] = word_loss(best_keywords(logits), weight=0)
        terms["words given the keyword"] = word_loss(gold_keywords, weight=1)
        terms["keyword"] = keyword_loss
        return terms
