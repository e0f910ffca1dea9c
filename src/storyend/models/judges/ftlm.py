"""FTLM (Radford et al. 2018): a causal language model with a choice head, and an auxiliary language-model loss."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import Field
from torch import Tensor, nn

from storyend.errors import StoryEndError
from storyend.models.adapted import AdaptedConfig
from storyend.models.base import Loss
from storyend.models.judges.choosing import AdaptedJudge, Candidate, Item, flattened
from storyend.pretrained.hub import Base
from storyend.pretrained.language import LanguageModel
from storyend.records import Story


class FtlmConfig(AdaptedConfig):
    base: str = Field("openai-community/gpt2", min_length=1)
    lm_weight: float = Field(0.5, ge=0)
    lm_on_story: bool = True  # off, only the right ending is modelled, which spares most of the output layer's work


class Ftlm(AdaptedJudge):
    Config = FtlmConfig
    training_defaults = {"epochs": 3, "batch_size": 16, "warmup_steps": 10}  # noqa: RUF012

    def __init__(self, config: FtlmConfig, base: Base) -> None:
        super().__init__(config, base)
        self.language = LanguageModel(base)
        if self.language.is_encoder_decoder:
            raise StoryEndError(f"{base.name} is an encoder-decoder model. Set base to a causal language model.")
        self.adapt(self.language.network)
        width = self.network.config.hidden_size
        # A few of a language model's features are a hundred times the rest, and would drown them.
        self.head = nn.Sequential(nn.Tanh(), nn.Linear(width, 1, bias=False))

    def items(self, stories: Sequence[Story]) -> list[Item]:
        return [Item.of(story, self._candidates(story)) for story in stories]

    def _candidates(self, story: Story) -> list[Candidate]:
        room = self.language.ending_room
        plot = self.language.prompt(str(story), room=room)
        endings = (self.language.encode(f" {ending}")[:room] for ending in story.candidates)
        return [Candidate(([*plot, *ending], len(plot)), len(plot) + len(ending)) for ending in endings]

    def words_read(self, story: Story) -> int | None:
        return self.language.words_kept(str(story), room=self.language.ending_room)

    def raw_scores(self, candidates: Sequence[Candidate]) -> Tensor:
        return self._read(candidates, [candidate.length for candidate in candidates])[0]

    def forward(self, batch: Sequence[Item], step: int) -> dict[str, Loss]:
        unscored = [
            candidate.length if k != item.right else 1 if self.config.lm_on_story else candidate.inputs[1]
            for item in batch
            for k, candidate in enumerate(item.candidates)
        ]
        scores, losses = self._read(flattened(batch), unscored)
        words = Loss(losses.sum(), len(losses), self.config.lm_weight * self.training)
        return self.choice_losses(scores, batch) | {"words": words}

    def _read(self, candidates: Sequence[Candidate], unscored: Sequence[int]) -> tuple[Tensor, Tensor]:
        losses, states, layout = self.language.read([candidate.inputs[0] for candidate in candidates], unscored)
        return self.head(states[layout.lengths.cumsum(0) - 1]).squeeze(1).float(), losses
