"""Trains a storyteller: LoRA on a chat model, under its chat template and the prompt that it is later asked with.

torch only trains it. `sources.storyteller` runs the checkpoint on llama.cpp.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple, Self

import torch
from pydantic import Field
from torch.nn.functional import logsigmoid

from storyend.chat.prompting import as_text, built_in, length_for, writing_messages
from storyend.engines.gguf_writing import ModelFiles
from storyend.engines.transformers_chat import chat_prompt
from storyend.errors import StoryEndError
from storyend.limits import ENDING_SENTENCES
from storyend.models.adapted import Adapted, AdaptedConfig
from storyend.models.base import Loss
from storyend.options import Request
from storyend.pretrained.hub import Base
from storyend.pretrained.language import LanguageModel
from storyend.pretrained.replies import reply_losses
from storyend.records import Story
from storyend.storage import checkpoint
from storyend.storage.atomic import replacing
from storyend.text.cleaning import clean
from storyend.text.sentences import split_sentences

_BUNDLED = checkpoint.read_manifest(checkpoint.BUNDLED / "storyteller").config
_SHORT_ENDING = 2  # sentences; a longer limit is that of a paragraph


class StorytellerConfig(AdaptedConfig):
    base: str = Field(_BUNDLED["base"], min_length=1)
    # How often the prompt names a happy or sad ending's mood.
    name_moods: float = Field(0.2, ge=0, le=1)
    # Whether the reply begins with a line on the story's clues, which is never shown.
    clues: bool = False
    # The weight of a loss that prefers the ending to `bad_ending`, by their mean log-probabilities.
    preference: float = Field(0.0, ge=0)
    # Each token's loss is weighted by its probability to this power. 1 is dynamic fine-tuning (Wu et al. 2025).
    focus: float = Field(0.0, ge=0, le=1)


class Lesson(NamedTuple):
    prompt: list[int]
    replies: list[list[int]]  # the good one, then the bad one if there is one


class Storyteller(Adapted):
    Config = StorytellerConfig
    learns_from = "stories"
    extra_columns = ("instruction", "mood", "clue", "bad_ending")
    training_defaults = {  # noqa: RUF012
        "epochs": 1,
        "batch_size": 8,
        "learning_rate": 3e-4,
        "warmup_steps": 10,
        "decay_epochs": 1,
        "validation_subset": 64,
        "save_every": 10,
        "half": True,
    }

    def __init__(self, config: StorytellerConfig, base: Base, *, tuned: bool = True) -> None:
        super().__init__(config, base, tuned=tuned)
        ModelFiles(base.name, base.folder)  # refuses a base that llama.cpp could not run, before it is trained
        self.language = LanguageModel(base, as_stored=True)
        if not self.language.tokenizer.chat_template:
            raise StoryEndError(f"{base.name} has no chat template. Set base to a chat model.")
        self.template = built_in("write")
        self.adapt(self.language.network)
        self.adapter.float()

    def save(self, folder: Path, *, half: bool = False) -> None:
        super().save(folder, half=half)
        with replacing(folder / checkpoint.PROMPT) as draft:
            draft.write_text(self.template, encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, config: StorytellerConfig) -> Self:
        if config.base_hash is None:
            raise StoryEndError(f"{folder.name} has no adapter to go on from. Leave --from out, to train a new one.")
        model = super().load(folder, config)
        with checkpoint.reading(folder, checkpoint.PROMPT):
            model.template = (folder / checkpoint.PROMPT).read_text(encoding="utf-8")
        return model

    def examples(self, records: Sequence[Story]) -> Sequence[Story]:
        for story in records:
            lesson = self._lesson(story, None)
            if len(lesson.prompt) + len(lesson.replies[0]) > self.language.context:
                raise StoryEndError(
                    f"story {story.id} is too long to train on: the limit is {self.language.context:,} tokens, with "
                    "its ending and the prompt. Shorten it, or leave it out."
                )
        return records

    def size(self, example: Story) -> int:
        return 0  # the batches are packed, so mixing lengths costs nothing, and keeps their memory even

    def batch(self, examples: Sequence[Story], rng: Random | None = None) -> list[Lesson]:
        return [self._lesson(story, rng) for story in examples]

    def forward(self, batch: list[Lesson], step: int) -> dict[str, Loss]:
        prompts, replies = zip(*batch, strict=True)
        good_losses, margins = [], []
        for good, *bad in reply_losses(self.network, prompts, replies):
            good_losses.append(good)
            if bad:
                margins.append(bad[0].mean() - good.mean())
        words = torch.cat(good_losses)
        if self.training:  # the weighted loss is low for a very unlikely token too, so it cannot validate
            words = words * torch.exp(-self.config.focus * words.detach())
        losses = {"words": Loss(words.sum(), len(words))}
        if self.config.preference:
            total = -logsigmoid(torch.stack(margins)).sum() if margins else words.new_zeros(())
            losses["preference"] = Loss(total, len(batch), self.config.preference)
        return losses

    def _lesson(self, story: Story, rng: Random | None) -> Lesson:
        messages = writing_messages(self.template, story, self._request(story, rng))
        clue = _cell(story, "clue") if self.config.clues else ""
        opening = f"Clue: {clue}\n" if clue else ""
        bad_ending = _cell(story, "bad_ending") if self.config.preference else ""
        replies = [self._reply(opening + (story.ending or ""))]
        if bad_ending:
            replies.append(self._reply(opening + bad_ending))
        return Lesson(chat_prompt(self.language, messages), replies)

    def _request(self, story: Story, rng: Random | None) -> Request:
        """A request that this story's ending satisfies."""
        options: dict[str, object] = {"instruction": _cell(story, "instruction")}
        mood = _cell(story, "mood")
        if mood in ("happy", "sad") and rng and rng.random() < self.config.name_moods:
            options["mood"] = mood
        sentences = len(split_sentences(story.ending or ""))
        limit = length_for(story, Request.of(options)).most_sentences
        if limit is not None and limit <= _SHORT_ENDING and sentences > limit:
            options["sentences"] = min(sentences, ENDING_SENTENCES)
        return Request.of(options)

    def _reply(self, text: str) -> list[int]:
        return [*self.language.encode(as_text(text)), self.language.tokenizer.eos_token_id]


def _cell(story: Story, column: str) -> str:
    return clean(str(story.cells.get(column) or ""))
