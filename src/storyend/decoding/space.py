"""What a search needs to know of a model: a step function, and the constraints on tokens."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import torch
from torch import Tensor

Tokens = tuple[int, ...]


class State(Protocol):
    """A decoder's state. Each story has the same number of rows (beams or samples), and starts with one."""

    def select(self, rows: Tensor) -> Self:
        """The state of the rows that continue.

        rows: (remaining story, new row), indices into this state's rows, flattened over stories. The indices
        in `rows[i]` all belong to the same story.
        """


class Hypothesis(NamedTuple):
    tokens: Tokens
    score: float


@dataclass(frozen=True)
class Space:
    """A batch of stories to search endings for.

    Attributes:
        state: the decoder's initial `State`.
        step: `step(state, tokens)` takes the last tokens (story, row), or `None` at the first step. It returns
            the next token's log-probabilities (story, row, token), and the next state.
        banned: (story, token), true where that story's endings may not contain the token.
        stops: the tokens that end an ending.
        longest: the maximum number of tokens in an ending, including its stop.
        banned_after: `banned_after(story, prefix)` gives the tokens that may not follow a prefix.
        openings: for each story, the tokens that its endings must begin with.
        bias: (token,), added to the log-probabilities at each step.
    """

    state: Any
    step: Callable[[Any, Tensor | None], tuple[Tensor, Any]]
    banned: Tensor
    stops: Sequence[int]
    longest: int
    banned_after: Callable[[int, Tokens], Iterable[int]]
    openings: Sequence[Tokens] = ()
    bias: Tensor | None = None

    @cached_property
    def _offsets(self) -> Tensor:
        """(story, token): the bans and the bias as one additive term, several times faster than a masked fill."""
        return torch.where(self.banned, -torch.inf, 0.0 if self.bias is None else self.bias)

    def restrict(self, log_probs: Tensor, stories: Sequence[int], prefixes: Sequence[Sequence[Tokens]]) -> Tensor:
        """Applies the constraints to `log_probs` (story, row, token) in place, and returns it.

        `stories` are the indices of the stories still in the batch, and `prefixes` their rows' tokens so far.
        At the maximum length, only a stop is allowed.
        """
        length = len(prefixes[0][0])
        if length + 1 >= self.longest:
            stop_log_probs = log_probs[..., self.stops]
            log_probs.fill_(-torch.inf)
            log_probs[..., self.stops] = stop_log_probs
            return log_probs

        offsets = self._offsets.index_select(0, torch.tensor(stories, device=log_probs.device))
        log_probs += offsets[:, None]

        banned_indices = []  # into the flattened `log_probs`
        row_start = 0
        for story, story_prefixes in zip(stories, prefixes, strict=True):
            for prefix in story_prefixes:
                banned_indices += [row_start + token for token in self.banned_after(story, prefix)]
                row_start += log_probs.shape[2]
        log_probs.view(-1)[banned_indices] = -torch.inf

        for story_log_probs, story in zip(log_probs, stories, strict=True):
            if self.openings and length < len(self.openings[story]):
                forced_token = self.openings[story][length]
                story_log_probs.fill_(-torch.inf)
                story_log_probs[:, forced_token] = 0
        return log_probs


def normalised(log_probability: float, length: int, penalty: float) -> float:
    """A length-normalised score. A `penalty` of 1 gives the mean per token, and a higher one favours long endings."""
    return float(log_probability / length**penalty)
