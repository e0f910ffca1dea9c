"""KE-GPT2 (Guan et al. 2020): GPT-2, post-trained on common sense, then tuned to write stories and tell fakes."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import Any, NamedTuple, Self

import torch
from pydantic import Field
from torch import nn
from torch.nn.functional import cross_entropy

from storyend.decoding.settings import Decoding
from storyend.files.knowledge import Files, read_triples
from storyend.models.adapted import AdaptedConfig
from storyend.models.base import Loader, Loss, Stage
from storyend.models.writers.prompted import PromptedWriter
from storyend.pretrained.hub import Base
from storyend.records import Story
from storyend.text.stories import fingerprint
from storyend.text.verbalising import as_sentence

log = logging.getLogger(__name__)
TRUE, SHUFFLED, REPLACED, REPEATED = range(4)


class KeGpt2Config(AdaptedConfig):
    base: str = Field("openai-community/gpt2", min_length=1)
    knowledge: Files = Field(default_factory=list, exclude=True)  # this run's alone
    knowledge_subset: int | None = Field(None, ge=1)  # triples, drawn at random
    knowledge_batch_size: int = Field(64, ge=1)
    fakes: int = Field(3, ge=1, le=3)  # kinds for each true story
    fake_weight: float = Field(0.05, ge=0)


class Text(NamedTuple):
    tokens: list[int]
    kind: int | None  # none for a sentence of knowledge
    plot: int = 0  # tokens before the ending


def faked(sentences: Sequence[str], kind: int, strangers: Sequence[str], rng: Random) -> list[str]:
    fake = list(sentences)
    one, other = rng.sample(range(len(fake)), 2)
    if kind == SHUFFLED:
        rng.shuffle(fake)
        return fake if fake != list(sentences) else fake[::-1]
    fake[one] = rng.choice(strangers) if kind == REPLACED else fake[other]
    return fake


class KeGpt2(PromptedWriter):
    Config = KeGpt2Config
    training_defaults = {"epochs": 1, "batch_size": 16, "warmup_steps": 10}  # noqa: RUF012

    def __init__(self, config: KeGpt2Config, base: Base) -> None:
        super().__init__(config, base)
        self.kinds = nn.Linear(self.network.config.hidden_size, 4)
        self._strangers: list[str] = []

    @classmethod
    def prepare(cls, config: KeGpt2Config, records: Sequence[Story], load: Loader) -> Self:
        if not read_triples(config.knowledge):  # before the base model, which may be a long download
            log.warning("there is no knowledge to post-train on. Pass --set knowledge=FILE.")
        return super().prepare(config, records, load)

    @cached_property
    def _facts(self) -> list[str]:
        triples = read_triples(self.config.knowledge)
        drawn = Random(0).sample(triples, min(self.config.knowledge_subset or len(triples), len(triples)))
        return [as_sentence(*triple) for triple in drawn]

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | {"knowledge data": fingerprint(self._facts)}

    def stages(self, records: Sequence[Story]) -> list[Stage]:
        self._strangers = [text for story in records for text in story.sentences]
        settings = {"epochs": 1, "decay_epochs": 1, "batch_size": self.config.knowledge_batch_size}
        knowledge = [Stage("knowledge", self._facts, list(self.adapter.values()), settings)] if self._facts else []
        return [*knowledge, *super().stages(records)]

    def prompt(self, story: Story, settings: Decoding) -> list[int]:
        return self.language.prompt(str(story), room=self.room(settings))

    def examples(self, records: Sequence[Story]) -> Sequence[Story]:
        return records

    def size(self, example: Story | str) -> int:
        return len(str(example))

    def batch(self, examples: Sequence[Any], rng: Random | None = None) -> list[Text]:
        language, texts = self.language, []
        if isinstance(examples[0], str):
            return [Text(language.prompt(fact, room=0), None) for fact in examples]
        for story in examples:
            plot, sentences = self.prompt(story, Decoding()), [*story.sentences, story.ending]
            texts.append(Text([*plot, *self.encoded(story.ending)][: language.context], TRUE, len(plot)))
            if rng:
                kinds = [SHUFFLED, REPEATED, *[REPLACED] * bool(self._strangers)]
                for kind in rng.sample(kinds, min(self.config.fakes, len(kinds))):
                    texts.append(
                        Text(language.prompt(" ".join(faked(sentences, kind, self._strangers, rng)), room=0), kind)
                    )
        return texts

    def forward(self, batch: list[Text], step: int) -> dict[str, Loss]:
        """Language modelling is on the true stories alone, and on all their words. Validation goes by the ending."""
        true = [text for text in batch if not text.kind]
        unscored = [len(text.tokens) if text.kind else 1 for text in batch]
        losses, states, layout = self.language.read([text.tokens for text in batch], unscored)
        if batch[0].kind is None:
            return {"knowledge": Loss(losses.sum(), len(losses))}
        ends = losses.new_tensor([at >= text.plot for text in true for at in range(1, len(text.tokens))]).bool()
        if not self.training:
            return {"words": Loss(losses[ends].sum(), int(ends.sum()))}
        kinds = torch.tensor([text.kind for text in batch], device=losses.device)
        logits = self.kinds(nn.functional.layer_norm(layout.mean(states.float()), states.shape[1:]))
        fake = Loss(cross_entropy(logits, kinds, reduction="sum"), len(batch), self.config.fake_weight)
        return {"words": Loss(losses.sum(), len(losses)), "fake": fake}
