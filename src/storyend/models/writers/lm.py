"""A causal language model with LoRA, and the loss on the ending alone."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from pydantic import Field

from storyend.decoding.settings import Decoding
from storyend.models.adapted import AdaptedConfig
from storyend.models.base import Loss
from storyend.models.writers.prompted import PromptedWriter
from storyend.records import Story
from storyend.text.sentiment import mood_of

Lesson = tuple[list[int], int]  # tokens, and how many of them are the prompt


class LmConfig(AdaptedConfig):
    base: str = Field("HuggingFaceTB/SmolLM2-135M", min_length=1)
    layers: int = Field(15, ge=1)
    # How often training names an ending's mood, or makes it two sentences. That is what teaches the steering.
    name_moods: float = Field(0.5, ge=0, le=1)
    lengthen_endings: float = Field(0.08, ge=0, le=1)


class Lm(PromptedWriter):
    Config = LmConfig
    training_defaults = {"epochs": 1, "batch_size": 16, "learning_rate": 1.5e-3, "warmup_steps": 10}  # noqa: RUF012

    def prompt(self, story: Story, settings: Decoding) -> list[int]:
        cue = f"{settings.mood or ''} ending{f' ({settings.sentences} sentences)' * (settings.sentences > 1)}:"
        after = self.language.encode("\n" + cue.strip().capitalize())
        return self.language.prompt(str(story), room=self.room(settings), after=after)

    def examples(self, records: Sequence[Story]) -> Sequence[Story]:
        return records

    def size(self, example: Story) -> int:
        return len(str(example))

    def batch(self, examples: Sequence[Story], rng: Random | None = None) -> list[Lesson]:
        return [self._lesson(story, rng) for story in examples]

    def _lesson(self, story: Story, rng: Random | None) -> Lesson:
        ending, settings = story.ending or "", Decoding()
        if rng:
            longer = len(story.sentences) > 2 and rng.random() < self.config.lengthen_endings
            mood = mood_of(ending) if rng.random() < self.config.name_moods else None
            if longer:
                story, ending = Story(story.sentences[:-1]), f"{story.sentences[-1]} {ending}"
            settings = Decoding(mood=mood, sentences=1 + longer)
        prompt = self.prompt(story, settings)
        return [*prompt, *self.encoded(ending)][: self.language.context], len(prompt)

    def forward(self, batch: list[Lesson], step: int) -> dict[str, Loss]:
        losses, _, _ = self.language.read([tokens for tokens, _ in batch], [prompt for _, prompt in batch])
        return {"words": Loss(losses.sum(), len(losses))}
