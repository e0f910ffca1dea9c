"""Asks a chat model for one ending, and asks again while the reply is unusable."""

from __future__ import annotations

import re
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property

from storyend.chat.draft import Draft
from storyend.chat.prompting import Length, as_text, length_for, writing_messages
from storyend.chat.replies import is_refusal, tidy
from storyend.errors import DroppedReply, NoEnding, ReplyCutOff
from storyend.findings import check_ending
from storyend.options import Request
from storyend.protocols import BatchEngine, Engine, Message, Sampling
from storyend.records import Ending, Story
from storyend.text.bans import Bans

THINKING_TOKENS = 4096
_MOST_FAILURES = 3
_MOST_BANNED = 8  # replies with a banned phrase; each one rules out a word, so these are worth more tries


@dataclass(frozen=True)
class EndingTask:
    """One story's request to one model.

    A `local` engine continues a reply that has been begun for it, and can rule out words. Its reply is read only
    as far as it is needed. A server's is read to its end, where it may turn out to have been thinking.
    """

    name: str
    engine: Engine
    local: bool
    template: str
    examples: Sequence[Story]
    story: Story
    request: Request

    @cached_property
    def length(self) -> Length:
        return length_for(self.story, self.request)

    @cached_property
    def bans(self) -> Bans:
        return self.request.bans(self.story)

    def write(self, sampling: Sampling) -> Ending:
        steps = self.drafts(sampling, streaming=False)
        while True:
            try:
                next(steps)
            except StopIteration as stop:
                ending: Ending = stop.value
                return ending

    def drafts(self, sampling: Sampling, *, streaming: bool) -> Generator[str, None, Ending]:
        """Returns the ending. If `streaming`, it first yields each longer beginning, which is never taken back."""
        start = self.request.start or ""
        # A server cannot be made to go on from before a banned word, so its whole reply is checked first.
        streaming = streaming and (self.local or not self.bans.longest)
        failures = banned_replies = 0
        while True:
            draft = self._draft(start)
            interruption = None
            try:
                with closing(self.engine.generate(self._messages(start), sampling)) as pieces:
                    for piece in pieces:
                        draft.reply += piece
                        if streaming and len(settled := draft.settled()) > len(start) and self._goes_on(draft):
                            start = settled
                            yield start
                        if self.local and (draft.is_long_enough() or draft.banned_phrase()):
                            break
            except (ReplyCutOff, DroppedReply) as error:
                interruption = error
            draft.finished = True

            if banned := draft.banned_phrase():
                banned_replies += 1
                if banned_replies == _MOST_BANNED:
                    raise NoEnding(f"{self.name} kept writing banned words. Ban fewer, or try another model.")
                if self.local:
                    start, sampling = _rewound(banned, start, sampling)
                else:
                    sampling = self._resampled(sampling)
                continue

            ending = self._usable(draft, interruption, shown=start, last_chance=failures == _MOST_FAILURES - 1)
            if ending is not None:
                return ending
            failures += 1
            if failures == _MOST_FAILURES:
                raise self._failure(draft, interruption)
            if isinstance(interruption, ReplyCutOff) and not self.local:
                sampling = replace(sampling, max_tokens=THINKING_TOKENS)
            elif not isinstance(interruption, DroppedReply):
                sampling = self._resampled(sampling)

    def write_together(self, engine: BatchEngine, sampling: Sampling, count: int) -> list[Ending | None]:
        """Up to `count` samples in one pass. An unusable one is `None`."""
        start = self.request.start or ""
        drafts = [self._draft(start) for _ in range(min(count, engine.most_replies))]
        with closing(engine.generate_many(self._messages(start), sampling, len(drafts))) as pieces:
            for index, piece in pieces:
                draft = drafts[index]
                if not draft.finished:
                    draft.reply += piece or ""
                    draft.finished = piece is None or draft.is_long_enough() or bool(draft.banned_phrase())
                if all(draft.finished for draft in drafts):
                    break
        return [self._usable(draft, None, shown=start) if draft.finished else None for draft in drafts]

    def _goes_on(self, draft: Draft) -> bool:
        return self.local or not draft.ignores_start()

    def _draft(self, start: str) -> Draft:
        return Draft(self.story, start, self.bans, self.length.most_sentences)

    def _messages(self, start: str) -> list[Message]:
        if self.local and start:
            messages = writing_messages(self.template, self.story, self.request, self.examples)
            return [*messages, Message("assistant", as_text(start))]
        return writing_messages(self.template, self.story, self.request, self.examples, start=start)

    def _usable(
        self, draft: Draft, interruption: Exception | None, *, shown: str, last_chance: bool = False
    ) -> Ending | None:
        text = draft.text()
        warnings: tuple[str, ...] = ()
        if interruption and not draft.is_long_enough():
            if isinstance(interruption, DroppedReply):
                return None
            warnings = (f"the reply of {self.name} ran past its limit, and was cut off.",)
            whole = draft.whole_sentences()
            if whole and len(whole) >= len(shown):
                text = whole
            elif not last_chance:
                return None
        if not self._goes_on(draft):
            if not last_chance or shown != self.request.start:
                return None
            warnings += (f"{self.name} did not begin with the start, so its ending was put after it.",)
        adds_nothing = text == (self.request.start or "")
        if adds_nothing or is_refusal(text) or check_ending(self.story, text) or not self.bans.allow(text):
            return None
        return Ending(text, 0.0, warnings=warnings)

    def _resampled(self, sampling: Sampling) -> Sampling:
        """The same settings would give the same reply."""
        seed = None if sampling.seed is None else sampling.seed + 1
        return replace(sampling, temperature=self.request.temperature, seed=seed)

    def _failure(self, draft: Draft, interruption: Exception | None) -> Exception:
        if isinstance(interruption, DroppedReply):
            return interruption
        if interruption:
            return NoEnding(
                f"{self.name} used all its tokens before it wrote an ending. Name a model that thinks less."
            )
        if not tidy(draft.reply, finished=True):
            cause = "gave an empty reply"
        elif is_refusal(draft.text()):
            cause = "refused to end this story"
        elif not self._goes_on(draft):
            cause = "did not go on from the words that were shown"
        else:
            cause = "only repeated the story, or wrote no words"
        return NoEnding(f"{self.name} {cause}, {_MOST_FAILURES} times. Try another model or another prompt.")


def _rewound(banned: re.Match[str], start: str, sampling: Sampling) -> tuple[str, Sampling]:
    """Goes back to the last word before a banned phrase, and rules out the phrase's longest word from there on."""
    text = banned.string
    before = text[: banned.start()].rpartition(" ")[0]
    start = max(before, start, key=len)
    words = re.findall(r"\S+", text[max(len(start), banned.start()) : banned.end()]) or [banned[0]]
    return start, replace(sampling, ruled_out=(*sampling.ruled_out, max(words, key=len)))
