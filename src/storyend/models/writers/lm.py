"""A causal language model with LoRA, trained on the ending's tokens only."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from pydantic import Field

from storyend.models.adapted import AdaptedConfig
from storyend.models.base import Loss
from storyend.models.writers.prompted import PromptedWriter
from storyend.options import Request
from storyend.records import Story
from storyend.text.sentiment import mood_of

Example = tuple[list[int], int]  # tokens, and how many of them are the prompt


class LmConfig(AdaptedConfig):
    base: str = Field("HuggingFaceTB/SmolLM2-135M", min_length=1)
    layers: int = Field(15, ge=1)
    # How often a training prompt names the ending's mood, or asks for two sentences. This teaches those options.
    name_moods: float = Field(0.5, ge=0, le=1)
    lengthen_endings: float = Field(0.08, ge=0, le=1)


class Lm(PromptedWriter):
    Config = LmConfig
    training_defaults = {"epochs": 1, "batch_size": 16, "learning_rate": 1.5e-3, "warmup_steps": 10}  # noqa: RUF012

    def prompt(self, story: Story, settings: Request) -> list[int]:
        cue = f"{settings.mood} ending" if settings.mood else "ending"
        if settings.sentences > 1:
            cue += f" ({settings.sentences} sentences)"
        after = self.language.encode(f"\n{cue.capitalize()}:")
        return self.language.prompt(str(story), room=self.room(settings), after=after)

    def examples(self, records: Sequence[Story]) -> Sequence[Story]:
        return records

    def size(self, example: Story) -> int:
        return len(str(example))

    def batch(self, examples: Sequence[Story], rng: Random | None = None) -> list[Example]:
        return [self._example(story, rng) for story in examples]

    def _example(self, story: Story, rng: Random | None) -> Example:
        ending = story.ending or ""
        settings = Request()
        if rng:
            lengthen = len(story.sentences) > 2 and rng.random() < self.config.lengthen_endings
            mood = mood_of(ending) if rng.random() < self.config.name_moods else None
            if lengthen:
                ending = f"{story.sentences[-1]} {ending}"
                story = Story(story.sentences[:-1])
            settings = Request(mood=mood, sentences=2 if lengthen else 1)
        prompt = self.prompt(story, settings)
        tokens = [*prompt, *self.encoded(ending)][: self.language.context]
        return tokens, len(prompt)

    def forward(self, batch: list[Example], step: int) -> dict[str, Loss]:
        sequences = [tokens for tokens, _ in batch]
        prompt_lengths = [length for _, length in batch]
        losses, _, _ = self.language.read(sequences, prompt_lengths)
        return {"words": Loss(losses.sum(), len(losses))}
