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
    lm_on_story: bool = True  # if false, only the right ending is modelled, which saves output-layer work


class Ftlm(AdaptedJudge):
    Config = FtlmConfig
    training_defaults = {"epochs": 3, "batch_size": 16, "warmup_steps": 10}  # noqa: RUF012

    def __init__(self, config: FtlmConfig, base: Base) -> None:
        super().__init__(config, base)
        self.language = LanguageModel(base)
        if self.language.is_encoder_decoder:
            raise StoryEndError(f"{base.name} is an encoder-decoder model. Set base to a causal language model.")
        self.adapt(self.language.network)
        width = self.network.config.get_text_config().hidden_size
        # A few of a language model's features are a hundred times larger than the rest. The tanh bounds them.
        self.head = nn.Sequential(nn.Tanh(), nn.Linear(width, 1, bias=False))

    def items(self, stories: Sequence[Story]) -> list[Item]:
        return [Item.of(story, self._candidates(story)) for story in stories]

    def _candidates(self, story: Story) -> list[Candidate]:
        room = self.language.ending_room
        plot = self.language.prompt(str(story), room=room)
        candidates = []
        for ending in story.candidates:
            tokens = plot + self.language.encode(f" {ending}")[:room]
            candidates.append(Candidate(inputs=(tokens, len(plot)), length=len(tokens)))
        return candidates

    def words_read(self, story: Story) -> int | None:
        return self.language.words_kept(str(story), room=self.language.ending_room)

    def cuts_ending(self, story: Story, ending: str) -> bool:
        return self.language.cuts_ending(ending)

    def raw_scores(self, candidates: Sequence[Candidate]) -> Tensor:
        scores, _ = self._read(candidates, unscored=[candidate.length for candidate in candidates])
        return scores

    def forward(self, batch: Sequence[Item], step: int) -> dict[str, Loss]:
        """The language-model loss covers only the right candidates, and does not count in validation."""
        unscored = []
        for item in batch:
            for index, candidate in enumerate(item.candidates):
                _, plot_length = candidate.inputs
                if index != item.right:
                    unscored.append(candidate.length)
                elif self.config.lm_on_story:
                    unscored.append(1)
                else:
                    unscored.append(plot_length)
        scores, losses = self._read(flattened(batch), unscored)
        lm_weight = self.config.lm_weight if self.training else 0.0
        lm_loss = Loss(losses.sum(), len(losses), lm_weight)
        return self.choice_losses(scores, batch) | {"words": lm_loss}

    def _read(self, candidates: Sequence[Candidate], unscored: Sequence[int]) -> tuple[Tensor, Tensor]:
        """Each candidate's score, and the language-model losses of its tokens after the first `unscored`."""
        sequences = [candidate.inputs[0] for candidate in candidates]
        losses, states, layout = self.language.read(sequences, unscored)
        last_states = states[layout.lengths.cumsum(0) - 1]
        return self.head(last_states).squeeze(1).float(), losses
