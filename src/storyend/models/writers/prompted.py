"""The base of the writers that continue a prompt with a pretrained language model."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from storyend.decoding.settings import Decoding
from storyend.decoding.space import Tokens
from storyend.errors import StoryEndError
from storyend.findings import check_ending
from storyend.models.adapted import Adapted
from storyend.models.writers.base import StepWriter
from storyend.models.writers.subwords import Subwords
from storyend.pretrained.hub import Base
from storyend.pretrained.language import LanguageModel, PrefixCache
from storyend.records import Ending, Story
from storyend.text.cleaning import clean
from storyend.text.closure import Closure, closure

_SHORTEST = 2  # words
_PHRASE = 4  # tokens; an ending says no phrase of that length twice
_DANGLING = re.compile(r"(?:\W|\b(?:a|an|the|and|but|or|to|of|my|their|because))$", re.IGNORECASE)


class Row(NamedTuple):
    tip: int | None  # none once the ending is over
    tokens: Tokens


@dataclass(frozen=True)
class State:
    growth: PrefixCache
    prompts: Sequence[Sequence[int]]
    settings: Decoding
    rows: list[list[Row]]
    copies: list[dict[Tokens, set[int]]]

    def select(self, rows: Tensor) -> State:
        flat = [row for line in self.rows for row in line]
        return replace(self, rows=[[flat[row] for row in line] for line in rows.tolist()])


class PromptedWriter(Adapted, StepWriter):
    max_sentences = 10_000
    longest = 48
    writes_sentences = True

    def __init__(self, config: Any, base: Base, *, tuned: bool = True) -> None:
        super().__init__(config, base, tuned=tuned)
        self.language = LanguageModel(base)
        if tuned and self.language.is_encoder_decoder:
            raise StoryEndError(f"{base.name} is an encoder-decoder model. Set base to a causal language model.")
        self.adapt(self.language.network)
        self.space_first = not self.language.is_encoder_decoder

    @abstractmethod
    def prompt(self, story: Story, settings: Decoding) -> list[int]: ...

    @cached_property
    def subwords(self) -> Subwords:
        return Subwords(self.language)

    def spellings(self) -> Sequence[str]:
        return self.subwords.spellings

    def room(self, settings: Decoding) -> int:
        """The tokens that an ending may take."""
        wanted = self.longest * settings.sentences + len(self.language.encode(f" {settings.start or ''}"))
        return min(wanted, self.language.context * 2 // 3)

    def longest_for(self, settings: Decoding, openings: Sequence[Tokens]) -> int:
        if max(map(len, openings)) + 2 > self.room(settings):
            raise StoryEndError(f"the start is too long for {self.base.name}. Shorten it.")
        return self.room(settings)

    def words_read(self, story: Story) -> int | None:
        return self.language.words_kept(str(story), room=self.room(Decoding()))

    def propose(self, stories: Sequence[Story], settings: Decoding) -> list[list[Ending]]:
        prompts = [self.prompt(story, settings) for story in stories]
        found = []
        rows = max(settings.n, settings.beam * (settings.decode in ("beam", "consensus")))
        for batch in self.language.batches(prompts, rows):
            found += self.search(self._state(prompts[batch], settings), stories[batch], settings)
        return [_fresh(endings, story) for story, endings in zip(stories, found, strict=True)]

    def start(self, stories: Sequence[Story]) -> State:
        return self._state([self.prompt(story, Decoding()) for story in stories], Decoding())

    def _state(self, prompts: Sequence[Sequence[int]], settings: Decoding) -> State:
        most, rows = settings.longest_copy, [[Row(tip, ())] for tip in range(len(prompts))]
        copies = [self.subwords.copies(prompt, most) if most else {} for prompt in prompts]
        return State(self.language.grow(prompts), prompts, settings, rows, copies)

    def step(self, state: State, tokens: Tensor | None) -> tuple[Tensor, State]:
        subwords, growth = self.subwords, state.growth
        if tokens is None:
            state = replace(state, growth=growth.fork())
            table = subwords.with_stop(growth.logits, [])
            table[:-1, :-1].masked_fill_(~subwords.openers.to(table.device), -torch.inf)
            return table[:-1, None], state
        tips: dict[tuple[int, int], int | None] = {}
        closures: list[Closure] = []

        def grown(row: Row, token: int) -> Row:
            if row.tip is None or token == subwords.stop:
                return Row(None, row.tokens)
            if (row.tip, token) not in tips:
                found = self._closure((*row.tokens, token), state.settings)
                tips[row.tip, token] = None if found is Closure.CLOSED else len(closures)
                closures.extend([found] * (found is not Closure.CLOSED))
            return Row(tips[row.tip, token], (*row.tokens, token))

        rows = [list(map(grown, line, new)) for line, new in zip(state.rows, tokens.tolist(), strict=True)]
        if closures:
            growth.extend(*tokens.new_tensor([key for key, tip in tips.items() if tip is not None]).T)
        table = subwords.with_stop(growth.logits[: len(closures)], closures)
        if state.settings.start and self._after_start(rows, state.settings):
            table[:, :-1].masked_fill_(subwords.joiners.to(table.device), -torch.inf)
        places = [[len(closures) if row.tip is None else row.tip for row in line] for line in rows]
        return table[tokens.new_tensor(places)], replace(state, rows=rows)

    def _after_start(self, rows: list[list[Row]], settings: Decoding) -> bool:
        """The user's last word is whole: `Tom` must not go on as `Tomorrow`."""
        start = settings.start or ""
        return start[-1].isalnum() and rows[0][0].tokens == self.encoded(start)

    def _closure(self, tokens: Tokens, settings: Decoding) -> Closure:
        text = self.language.decode(tokens)
        if len(text.strip()) <= len(settings.start or ""):
            return Closure.OPEN
        found = closure(text, settings.sentences)
        unready = len(text.split()) < _SHORTEST or (found is Closure.LAST and _DANGLING.search(text))
        return Closure.OPEN if unready else found

    def stops(self) -> list[int]:
        return [self.subwords.stop]

    def banned(self, start: State) -> Tensor:
        return torch.stack([self.subwords.banned(prompt) for prompt in start.prompts]).to(self.device)

    def banned_after(self, start: State, story: int, prefix: Tokens) -> list[int]:
        tail, size = prefix[1 - _PHRASE :], _PHRASE - 1
        again = [prefix[at + size] for at in range(len(prefix) - size) if prefix[at : at + size] == tail]
        copies = start.copies[story]
        again += [token for at in range(len(prefix) if copies else 0) for token in copies.get(prefix[at:], ())]
        return [token for token in again if token != self.subwords.stop]

    def encoded(self, ending: str) -> Tokens:
        return tuple(self.language.encode(" " * self.space_first + ending))

    def to_tokens(self, start: State, story: int, ending: str) -> Tokens:
        return (*self.encoded(ending), self.subwords.stop)

    def to_text(self, start: State, story: int, tokens: Tokens) -> str:
        stopped = tokens[-1] == self.subwords.stop
        text = clean(self.language.decode(tokens[: len(tokens) - stopped]).replace("\ufffd", ""))
        text = re.sub(r'(?<=[!?]")\.$', "", text)
        if not stopped or re.search(r"""[.!?]["']*$""", text):
            return text + '"' * (stopped and text.count('"') % 2)
        return re.sub(r"[\s,;:-]+$", "", text) + "." + '"' * (text.count('"') % 2)


def _fresh(endings: list[Ending], story: Story) -> list[Ending]:
    """A language model likes to repeat a sentence of the story, which ends nothing."""
    return [ending for ending in endings if not check_ending(story, ending.text)]
