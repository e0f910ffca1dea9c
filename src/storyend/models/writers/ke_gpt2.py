"""KE-GPT2 (Guan et al. 2020): GPT-2, post-trained on common sense, then tuned to write stories and detect fakes."""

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

from storyend.files.knowledge import Files, read_triples
from storyend.models.adapted import AdaptedConfig
from storyend.models.base import Loader, Loss, Stage
from storyend.models.writers.prompted import PromptedWriter
from storyend.options import Request
from storyend.pretrained.hub import Base
from storyend.records import Story
from storyend.text.stories import fingerprint
from storyend.text.verbalising import as_sentence

log = logging.getLogger(__name__)
TRUE, SHUFFLED, REPLACED, REPEATED = range(4)


class KeGpt2Config(AdaptedConfig):
    base: str = Field("openai-community/gpt2", min_length=1)
    knowledge: Files = Field(default_factory=list, exclude=True)  # not saved with the checkpoint
    knowledge_subset: int | None = Field(None, ge=1)  # triples, drawn at random
    knowledge_batch_size: int = Field(64, ge=1)
    fakes: int = Field(3, ge=1, le=3)  # kinds for each true story
    fake_weight: float = Field(0.05, ge=0)


class Text(NamedTuple):
    tokens: list[int]
    kind: int | None  # TRUE or a kind of fake; `None` for a sentence of knowledge
    plot: int = 0  # the number of tokens before the ending


def faked(sentences: Sequence[str], kind: int, other_sentences: Sequence[str], rng: Random) -> list[str]:
    """A fake story: `sentences` shuffled, or with one repeated, or with one replaced from `other_sentences`."""
    fake = list(sentences)
    target, source = rng.sample(range(len(fake)), 2)
    if kind == SHUFFLED:
        rng.shuffle(fake)
        if fake == list(sentences):
            fake.reverse()
    elif kind == REPLACED:
        fake[target] = rng.choice(other_sentences)
    else:
        fake[target] = fake[source]
    return fake


class KeGpt2(PromptedWriter):
    Config = KeGpt2Config
    training_defaults = {"epochs": 1, "batch_size": 16, "warmup_steps": 10}  # noqa: RUF012

    def __init__(self, config: KeGpt2Config, base: Base) -> None:
        super().__init__(config, base)
        self.kinds = nn.Linear(self.network.config.get_text_config().hidden_size, 4)
        self._all_sentences: list[str] = []

    @classmethod
    def prepare(cls, config: KeGpt2Config, records: Sequence[Story], load: Loader) -> Self:
        if not read_triples(config.knowledge):  # before the base model, which may be a long download
            log.warning("there is no knowledge to post-train on. Pass --set knowledge=FILE.")
        return super().prepare(config, records, load)

    @cached_property
    def _facts(self) -> list[str]:
        triples = read_triples(self.config.knowledge)
        count = min(self.config.knowledge_subset or len(triples), len(triples))
        drawn = Random(0).sample(triples, count)
        return [as_sentence(*triple) for triple in drawn]

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | {"knowledge data": fingerprint(self._facts)}

    def stages(self, records: Sequence[Story]) -> list[Stage]:
        self._all_sentences = [text for story in records for text in story.sentences]
        settings = {"epochs": 1, "decay_epochs": 1, "batch_size": self.config.knowledge_batch_size}
        if not self._facts:
            return super().stages(records)
        post_training = Stage("knowledge", self._facts, list(self.adapter.values()), settings)
        return [post_training, *super().stages(records)]

    def prompt(self, story: Story, settings: Request) -> list[int]:
        return self.language.prompt(str(story), room=self.room(settings))

    def examples(self, records: Sequence[Story]) -> Sequence[Story]:
        return records

    def size(self, example: Story | str) -> int:
        return len(str(example))

    def batch(self, examples: Sequence[Any], rng: Random | None = None) -> list[Text]:
        """`examples` are sentences of knowledge in the first stage, and stories in the second."""
        language = self.language
        if isinstance(examples[0], str):
            return [Text(language.prompt(fact, room=0), None) for fact in examples]
        texts = []
        for story in examples:
            plot = self.prompt(story, Request())
            tokens = [*plot, *self.encoded(story.ending)][: language.context]
            texts.append(Text(tokens, TRUE, len(plot)))
            if rng:
                texts += self._fakes([*story.sentences, story.ending], rng)
        return texts

    def _fakes(self, sentences: Sequence[str], rng: Random) -> list[Text]:
        kinds = [SHUFFLED, REPEATED]
        if self._all_sentences:
            kinds.append(REPLACED)
        texts = []
        for kind in rng.sample(kinds, min(self.config.fakes, len(kinds))):
            fake = " ".join(faked(sentences, kind, self._all_sentences, rng))
            texts.append(Text(self.language.prompt(fake, room=0), kind))
        return texts

    def forward(self, batch: list[Text], step: int) -> dict[str, Loss]:
        """The language-model loss covers all words of the true stories only. Validation scores only the ending."""
        unscored = [1 if text.kind in (TRUE, None) else len(text.tokens) for text in batch]
        losses, states, layout = self.language.read([text.tokens for text in batch], unscored)
        if batch[0].kind is None:
            return {"knowledge": Loss(losses.sum(), len(losses))}
        if not self.training:
            in_ending = []
            for text in batch:
                if text.kind == TRUE:
                    in_ending += [position >= text.plot for position in range(1, len(text.tokens))]
            ending_losses = losses[losses.new_tensor(in_ending).bool()]
            return {"words": Loss(ending_losses.sum(), len(ending_losses))}
        kinds = torch.tensor([text.kind for text in batch], device=losses.device)
        pooled = nn.functional.layer_norm(layout.mean(states.float()), states.shape[1:])
        fake_loss = cross_entropy(self.kinds(pooled), kinds, reduction="sum")
        return {"words": Loss(losses.sum(), len(losses)), "fake": Loss(fake_loss, len(batch), self.config.fake_weight)}
