"""A chat model as a judge. It rates each ending by itself, so no score depends on the other endings or their order."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from storyend.chat.attempts import THINKING_TOKENS
from storyend.chat.prompting import judging_messages
from storyend.chat.replies import without_thinking
from storyend.concurrency import ordered_map
from storyend.errors import DroppedReply, ReplyCutOff, ServerError, StoryEndError
from storyend.protocols import Engine, Sampling
from storyend.records import Story

_ATTEMPTS = 3
_RATING_TOKENS = 32
_NUMBER = r"(\d+(?:\.\d+)?)(?: ?\(?(?:/|out of) ?([1-9]\d*))?"
_RATING = re.compile(rf"(?<![\w.-]){_NUMBER}")
_LABELLED = re.compile(rf"\b(?:rating|score|rate it|give it)(?: is| of| an?)?:? {_NUMBER}", re.IGNORECASE)
_NOT_A_RATING = re.compile(r"\*|\b[01](?: \(.*?\))? ?(?:to|-|–) ?100\b|\bsentences? \d+|^[1-9]\. ", re.I | re.MULTILINE)


class ChatJudge:
    """A score is the model's rating from 0 to 100, over ten. It is not calibrated."""

    def __init__(self, name: str, engine: Engine, *, local: bool, concurrency: int) -> None:
        self.name = name
        self.engine = engine
        self.local = local
        self.concurrency = concurrency

    def score(self, stories: Sequence[Story]) -> list[list[float]]:
        pairs = [(story, ending) for story in stories for ending in story.candidates]
        scores = iter(list(ordered_map(self._score_or_name_story, pairs, self.concurrency)))
        return [[next(scores) for _ in story.candidates] for story in stories]

    def _score_or_name_story(self, pair: tuple[Story, str]) -> float:
        try:
            return self._score(*pair)
        except ServerError:
            raise
        except StoryEndError as error:
            raise StoryEndError(f"story {pair[0].id or 1}: {error}") from error

    def _score(self, story: Story, ending: str) -> float:
        messages = judging_messages(story, ending)
        sampling = Sampling(_RATING_TOKENS, without_adapter=True)  # an adapter is trained to write, not to rate
        answer = ""
        for attempt in range(1, _ATTEMPTS + 1):
            reply = ""
            cut_off = False
            try:
                for piece in self.engine.generate(messages, sampling):
                    reply += piece
            except DroppedReply:
                if attempt == _ATTEMPTS:
                    raise
                continue
            except ReplyCutOff:
                cut_off = True
            answer = without_thinking(reply).strip()
            # A reply that breaks off may be thinking aloud, so only a number at its very start counts.
            if not cut_off or _RATING.match(answer):
                rating = read_rating(answer)
                if rating is not None:
                    return rating / 10
            if cut_off and not self.local:
                sampling = replace(sampling, max_tokens=THINKING_TOKENS)
            else:
                sampling = replace(sampling, temperature=0.7, seed=attempt)
        raise StoryEndError(
            f"{self.name} was asked for a rating from 0 to 100, and replied {answer[:60]!r}. Name a larger model."
        )


def read_rating(answer: str) -> float | None:
    """From 0 to 100: the number that is called the rating, opens the answer, or is its only one. `8/10` is 80."""
    answer = _NOT_A_RATING.sub("", answer).strip()
    numbers = list(_RATING.finditer(answer))
    match = _LABELLED.search(answer) or _RATING.match(answer) or (numbers[0] if len(numbers) == 1 else None)
    if match is None:
        return None
    rating = 100 * float(match[1]) / float(match[2] or 100)
    return rating if rating <= 100 else None
