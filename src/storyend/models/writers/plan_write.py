"""Plan-and-Write (Yao et al. 2019), static schema: plan the ending's keyword, then write from the storyline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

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
        so_far = self.planner.final(
            self.planner(self.embed(cast(Tensor, plots.keywords)), plots.stories), plots.stories
        )
        logits: Tensor = self.next_keyword(torch.cat([so_far, summary], dim=1)) @ self.words.weight.T
        return logits.float() + self.keyword_bias

    def encode(self, plots: Plots) -> Context:
        states, summary = self.read(plots)
        return self.following(plots, states, summary, likeliest(self.plan(plots, summary)))

    def following(self, plots: Plots, states: Tensor, summary: Tensor, planned: Tensor) -> Context:
        """The decoder attends to the words and to the storyline, whose last keyword is `planned`."""
        every = torch.arange(len(planned), device=planned.device)
        order = torch.cat([plots.stories.owners, every]).argsort(stable=True)
        line = Layout(plots.stories.lengths + 1, planned.device)
        steps = self.storyline(self.embed(torch.cat([cast(Tensor, plots.keywords), planned])[order]), line).float()
        order = torch.cat([plots.joined.owners, line.owners]).argsort(stable=True)
        both = Layout(plots.joined.lengths + line.lengths, planned.device)
        memory = self.decoder.remember(torch.cat([states, steps]).index_select(0, order), both)
        return Context([memory], (self.decoder.begin(summary + self.storyline.final(steps, line)),))


def likeliest(logits: Tensor) -> Tensor:
    return len(SPECIALS) + logits[:, len(SPECIALS) :].argmax(dim=1)


class PlanWrite(WordWriter):
    Config = Seq2SeqConfig
    Network = PlanWriteNetwork

    def plots(self, passages: Sequence[Passage], words: Sequence[StoryWords]) -> Plots:
        found = [key for passage in passages for key in self._keywords(passage.sentences)]
        return replace(super().plots(passages, words), keywords=torch.tensor(found, device=self.device))

    def _keywords(self, sentences: Sequence[Sequence[str]]) -> list[int]:
        return self.vocabulary.encode(word or "" for word in keywords(sentences, self.vocabulary))

    def forward(self, batch: Batch, step: int) -> dict[str, Loss]:
        """The reference's keyword teaches both parts. Validation also reports the words as writing would see them."""
        network, plots = self.network, batch.plots
        endings = (self.vocabulary.spell(ids.tolist()) for ids in batch.targets.split(batch.endings.lengths.tolist()))
        wanted = plots.ids.new_tensor([self._keywords([ending])[0] for ending in endings])
        states, summary = network.read(plots)
        logits = network.plan(plots, summary)

        def words(planned: Tensor, weight: float) -> Loss:
            context = network.following(plots, states, summary, planned)
            losses = network.losses(context, batch.inputs, batch.targets, batch.endings)
            return Loss(losses.sum(), len(losses), weight)

        # The keyword counts as one more word of its ending.
        plan = Loss(cross_entropy(logits, wanted, reduction="sum"), len(batch.targets))
        unaided = {} if self.training else {"words": words(likeliest(logits), 0)}
        return unaided | {"words given the keyword": words(wanted, 1), "keyword": plan}
