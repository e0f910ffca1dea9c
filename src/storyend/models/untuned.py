"""`hf:NAME`: a Hugging Face model as it comes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from torch import Tensor

from storyend.engines.transformers_chat import chat_text
from storyend.errors import StoryEndError
from storyend.models.adapted import Adapted
from storyend.models.judges.base import JudgeModel, PairModel
from storyend.models.judges.cross_encoder import CrossEncoder, CrossEncoderConfig
from storyend.models.writers.lm import Lm, LmConfig
from storyend.options import Request
from storyend.pretrained.encoder import label_signs
from storyend.pretrained.hub import Base, find_base
from storyend.protocols import Message
from storyend.records import Pair, Story
from storyend.text.stories import with_full_stop

_STORY = "\ue000"  # stands for the story in a template, so that the story's own text never becomes markup


class UntunedLm(Lm, JudgeModel):
    """Writes by continuing the story, or when it follows instructions, by being asked. Judges by likelihood."""

    def __init__(self, base: Base) -> None:
        super().__init__(LmConfig(base=base.name), base, tuned=False)
        self.chats = bool(self.language.tokenizer.chat_template)
        self.space_first = self.space_first and not self.chats

    def prompt(self, story: Story, settings: Request) -> list[int]:
        language, text = self.language, _STORY
        if self.chats or language.is_encoder_decoder:
            length = f"{settings.sentences} sentences" if settings.sentences > 1 else "one sentence"
            ending = f"{settings.mood} ending" if settings.mood else "ending"
            text = f"Story: {_STORY}\n\nWhat happens next? Write the story's {ending}, in {length}."
        if self.chats:
            text = chat_text(language, [Message("user", f"{text} Reply with that alone.")])
        head, tail = text.split(_STORY)
        before, after = (language.tokenizer(part, add_special_tokens=False).input_ids for part in (head.rstrip(), tail))
        return language.prompt(" " * bool(head) + str(story), room=self.room(settings), before=before, after=after)

    def score(self, stories: Sequence[Story]) -> list[list[float]]:
        """The ending's summed log-probability after the story, as in lm-evaluation-harness's `acc`."""
        language = self.language
        room = language.ending_room
        gap = " " * (not language.is_encoder_decoder)
        endings = [[language.encode(gap + ending)[:room] for ending in story.candidates] for story in stories]
        prompts = [language.prompt(str(with_full_stop(story)), room=room) for story in stories]
        return language.log_likelihoods(prompts, endings)

    def words_read(self, story: Story) -> int | None:
        if not story.candidates:
            return super().words_read(story)
        return self.language.words_kept(str(story), room=self.language.ending_room)

    def cuts_ending(self, story: Story, ending: str) -> bool:
        return self.language.cuts_ending(ending)


class UntunedNli(CrossEncoder, PairModel):
    """Judges by entailment less contradiction."""

    def __init__(self, base: Base) -> None:
        super().__init__(CrossEncoderConfig(base=base.name), base, tuned=False)

    def classify(self, pairs: Sequence[Pair]) -> Tensor:
        return cast(Tensor, self.entailments(pairs))


def untuned(name: str) -> Adapted:
    base = find_base(name)
    config = base.config()
    if "SequenceClassification" not in "".join(config.architectures or ()):
        return UntunedLm(base).eval()
    if label_signs(config) is None:
        raise StoryEndError(
            f"{base.name} has the labels {', '.join(map(str, list(config.id2label.values())[:5]))}, and not entailment "
            "and contradiction. Name an NLI model, or mend id2label in its config.json."
        )
    return UntunedNli(base).eval()
