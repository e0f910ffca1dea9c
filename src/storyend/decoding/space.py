"""What a search needs to know of a model: a step function, and the rules that tokens obey."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import torch
from torch import Tensor

Tokens = tuple[int, ...]


class State(Protocol):
    """A decoder's state, with the same number of rows for each story; at first, one."""

    def select(self, rows: Tensor) -> Self:
        """rows: (story, row), indices into the flattened rows. A line's rows are all one story's."""


class Hypothesis(NamedTuple):
    tokens: Tokens
    score: float


@dataclass(frozen=True)
class Space:
    """A batch of stories to search endings for.

    `step(state, tokens)` takes (story, row) tokens, or `None` at first, and returns log-probabilities
    (story, row, token) and the next state. `banned` is (story, token). `banned_after(story, prefix)`
    gives the tokens that may not follow a prefix. A stop is the last token of an ending.
    A story's endings all begin with its tokens in `openings`. `bias` is (token,), and is added at each step.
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
        """The bans and the bias as one sum, which is several times faster than a masked fill."""
        return torch.where(self.banned, -torch.inf, 0.0 if self.bias is None else self.bias)

    def restrict(self, log_probs: Tensor, stories: Sequence[int], prefixes: Sequence[Sequence[Tokens]]) -> Tensor:
        """Rules tokens out, in place. At the longest length, only a stop is left."""
        length = len(prefixes[0][0])
        if length + 1 >= self.longest:
            stops = log_probs[..., self.stops]
            log_probs.fill_(-torch.inf)[..., self.stops] = stops
            return log_probs
        log_probs += self._offsets.index_select(0, torch.tensor(stories, device=log_probs.device))[:, None]
        width = log_probs.shape[2]
        rows = ((story, prefix) for story, line in zip(stories, prefixes, strict=True) for prefix in line)
        places = [row * width + token for row, key in enumerate(rows) for token in self.banned_after(*key)]
        log_probs.view(-1)[places] = -torch.inf
        for line, story in zip(log_probs, stories, strict=True):
            if self.openings and length < len(self.openings[story]):
                line.fill_(-torch.inf)[:, self.openings[story][length]] = 0
        return log_probs


def normalised(log_probability: float, length: int, penalty: float) -> float:
    """With a penalty of 1, the mean log-probability of a token; a higher one favours long endings."""
    return float(log_probability / length**penalty)
