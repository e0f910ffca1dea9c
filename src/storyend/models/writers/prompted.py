"""The base class of the writers that continue a prompt with a pretrained language model."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor

from storyend.decoding.space import Tokens
from storyend.errors import StoryEndError
from storyend.findings import check_ending
from storyend.models.adapted import Adapted
from storyend.models.writers.base import StepWriter
from storyend.models.writers.subwords import Subwords
from storyend.options import Request
from storyend.pretrained.hub import Base
from storyend.pretrained.language import LanguageModel, PrefixCache
from storyend.records import Ending, Story
from storyend.text.cleaning import clean
from storyend.text.closure import Closure, closure
from storyend.text.stories import with_full_stop

_MIN_WORDS = 2
_NO_REPEAT_NGRAM = 4  # tokens
_DANGLING = re.compile(r"(?:\W|\b(?:a|an|the|and|but|or|to|of|my|their|because))$", re.IGNORECASE)


class Row(NamedTuple):
    """One beam or sample: its tip in the prefix cache, which is `None` once it is complete, and its tokens."""

    tip: int | None
    tokens: Tokens


@dataclass(frozen=True)
class State:
    """The decoding state of a batch of stories.

    Attributes:
        cache: the model's keys and values. Rows with the same tokens share one tip.
        prompts: each story's prompt.
        settings: what was asked for.
        rows: each story's beams or samples.
        copies: for each story, the runs of its tokens that reach `longest_copy`, and what would extend each.
    """

    cache: PrefixCache
    prompts: Sequence[Sequence[int]]
    settings: Request
    rows: list[list[Row]]
    copies: list[dict[Tokens, set[int]]]

    def select(self, rows: Tensor) -> State:
        all_rows = list(chain.from_iterable(self.rows))
        selected = []
        for indices in rows.tolist():
            selected.append([all_rows[index] for index in indices])
        return replace(self, rows=selected)


class PromptedWriter(Adapted, StepWriter):
    """A writer made of a Hugging Face language model, `self.language`, with LoRA adapters.

    A subclass defines `Config` and `prompt`, and for training `examples`, `batch` and `forward`.

    Args:
        config: an `AdaptedConfig`, or an instance of a subclass.
        base: the pretrained model's files.
        tuned: whether to add adapters. Only a causal model can be tuned.
    """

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
    def prompt(self, story: Story, settings: Request) -> list[int]:
        """The tokens that an ending of `story` continues. `settings` holds what was asked for, such as a mood."""

    @cached_property
    def subwords(self) -> Subwords:
        return Subwords(self.language)

    def spellings(self) -> Sequence[str]:
        return self.subwords.spellings

    def room(self, settings: Request) -> int:
        """The number of tokens that are reserved for an ending under `settings`."""
        start_tokens = self.language.encode(f" {settings.start or ''}")
        wanted = self.longest * settings.sentences + len(start_tokens)
        return min(wanted, self.language.context * 2 // 3)

    def longest_for(self, settings: Request, openings: Sequence[Tokens]) -> int:
        if max(map(len, openings)) + 2 > self.room(settings):
            raise StoryEndError(f"the start is too long for {self.base.name}. Shorten it.")
        return self.room(settings)

    def words_read(self, story: Story) -> int | None:
        return self.language.words_kept(str(story), room=self.room(Request()))

    def propose(self, stories: Sequence[Story], settings: Request) -> list[list[Ending]]:
        prompts = [self.prompt(with_full_stop(story), settings) for story in stories]
        rows = settings.n
        if settings.decode in ("beam", "consensus"):
            rows = max(rows, settings.beam)
        candidates = []
        for batch in self.language.batches(prompts, rows):
            candidates += self.search(self._state(prompts[batch], settings), stories[batch], settings)
        return [_fresh(endings, story) for story, endings in zip(stories, candidates, strict=True)]

    def start(self, stories: Sequence[Story]) -> State:
        return self._state([self.prompt(with_full_stop(story), Request()) for story in stories], Request())

    def _state(self, prompts: Sequence[Sequence[int]], settings: Request) -> State:
        rows = [[Row(tip, ())] for tip in range(len(prompts))]
        longest_copy = settings.longest_copy
        copies = [self.subwords.copies(prompt, longest_copy) if longest_copy else {} for prompt in prompts]
        return State(self.language.grow(prompts), prompts, settings, rows, copies)

    def step(self, state: State, tokens: Tensor | None) -> tuple[Tensor, State]:
        if tokens is None:
            return self._first_step(state)
        subwords = self.subwords
        new_tips: dict[tuple[int, int], int | None] = {}  # by parent tip and token
        extensions: list[tuple[int, int]] = []  # each new tip's parent and token
        closures: list[Closure] = []  # each new tip's

        def extend(row: Row, token: int) -> Row:
            if row.tip is None or token == subwords.stop:
                return Row(None, row.tokens)
            extension = (row.tip, token)
            extended = (*row.tokens, token)
            if extension not in new_tips:
                status = self._closure(extended, state.settings)
                if status is Closure.CLOSED:  # only the stop can follow, so the model need not run
                    new_tips[extension] = None
                else:
                    new_tips[extension] = len(extensions)
                    extensions.append(extension)
                    closures.append(status)
            return Row(new_tips[extension], extended)

        rows = []
        for story_rows, story_tokens in zip(state.rows, tokens.tolist(), strict=True):
            rows.append(list(map(extend, story_rows, story_tokens)))
        if extensions:
            parents, new_tokens = tokens.new_tensor(extensions).T
            state.cache.extend(parents, new_tokens)

        log_probs = subwords.with_stop(state.cache.logits[: len(closures)], closures)
        if state.settings.start and self._after_start(rows, state.settings):
            log_probs[:, :-1].masked_fill_(subwords.joiners.to(log_probs.device), -torch.inf)
        complete = len(closures)  # the last row of `log_probs`
        indices = []
        for story_rows in rows:
            indices.append([complete if row.tip is None else row.tip for row in story_rows])
        return log_probs[tokens.new_tensor(indices)], replace(state, rows=rows)

    def _first_step(self, state: State) -> tuple[Tensor, State]:
        """Allows only tokens that can open a sentence, and forks the cache so that `state` can be used again."""
        forked = replace(state, cache=state.cache.fork())
        log_probs = self.subwords.with_stop(state.cache.logits, [])[:-1]
        log_probs[:, :-1].masked_fill_(~self.subwords.openers.to(log_probs.device), -torch.inf)
        return log_probs[:, None], forked

    def _after_start(self, rows: list[list[Row]], settings: Request) -> bool:
        """Whether the user's start has just been written, and ends in a word. `Tom` must not go on as `Tomorrow`."""
        start = settings.start or ""
        return start[-1].isalnum() and rows[0][0].tokens == self.encoded(start)

    def _closure(self, tokens: Tokens, settings: Request) -> Closure:
        """Whether an ending that consists of `tokens` may stop, or must."""
        text = self.language.decode(tokens)
        if len(text.strip()) <= len(settings.start or "") or len(text.split()) < _MIN_WORDS:
            return Closure.OPEN
        status = closure(text, settings.sentences)
        if status is Closure.LAST and _DANGLING.search(text):
            return Closure.OPEN
        return status

    def stops(self) -> list[int]:
        return [self.subwords.stop]

    def banned(self, start: State) -> Tensor:
        return torch.stack([self.subwords.banned(prompt) for prompt in start.prompts]).to(self.device)

    def banned_after(self, start: State, story: int, prefix: Tokens) -> list[int]:
        """Bans a repeated n-gram, and a copy from the story that is longer than `longest_copy`."""
        banned = []
        size = _NO_REPEAT_NGRAM - 1
        tail = prefix[-size:]
        for position in range(len(prefix) - size):
            if prefix[position : position + size] == tail:
                banned.append(prefix[position + size])
        if copies := start.copies[story]:
            for position in range(len(prefix)):
                banned += copies.get(prefix[position:], ())
        return [token for token in banned if token != self.subwords.stop]

    def encoded(self, ending: str) -> Tokens:
        """The tokens of `ending` as it follows a prompt, without a stop."""
        if self.space_first:
            ending = " " + ending
        return tuple(self.language.encode(ending))

    def to_tokens(self, start: State, story: int, ending: str) -> Tokens:
        return (*self.encoded(ending), self.subwords.stop)

    def to_text(self, start: State, story: int, tokens: Tokens) -> str:
        """An ending that has stopped also gets any full stop or closing quotation mark that it lacks."""
        stopped = tokens[-1] == self.subwords.stop
        if stopped:
            tokens = tokens[:-1]
        text = clean(self.language.decode(tokens).replace("\ufffd", ""))
        text = re.sub(r'(?<=[!?]")\.$', "", text)  # a full stop after `!"` or `?"`
        if not stopped:
            return text
        if not re.search(r"""[.!?]["']*$""", text):
            text = re.sub(r"[\s,;:-]+$", "", text) + "."
        if text.count('"') % 2:
            text += '"'
        return text


def _fresh(endings: list[Ending], story: Story) -> list[Ending]:
    """A language model likes to repeat a sentence of the story, which ends nothing."""
    return [ending for ending in endings if not check_ending(story, ending.text)]
