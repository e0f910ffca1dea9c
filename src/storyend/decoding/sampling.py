"""Greedy decoding, and sampling with temperature, top-k and top-p."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor

from storyend.decoding.space import Hypothesis, Space, Tokens, normalised
from storyend.options import Request


def greedy(space: Space, settings: Request) -> list[list[Hypothesis]]:
    """One ending for each story in `space`, made of the most likely token at each step."""
    top_one = settings.model_copy(update={"top_k": 1})
    return sample(space, top_one, [Random(0)] * len(space.banned), count=1)


def sample(space: Space, settings: Request, rngs: Sequence[Random], *, count: int) -> list[list[Hypothesis]]:
    """Samples endings for each story, and scores them by their probability under the model.

    Args:
        space: the stories, the model's step function and the constraints.
        settings: gives the temperature, top-k, top-p and length penalty.
        rngs: a generator for each story, so that its endings do not depend on the rest of the batch.
        count: the number of endings for each story. Any that breaks a constraint is dropped.
    """
    device = space.banned.device
    stories = list(range(len(space.banned)))  # those still in the batch
    finished: list[dict[int, Hypothesis]] = [{} for _ in stories]  # by row
    prefixes: list[list[Tokens]] = [[()] for _ in stories]
    sums = torch.zeros(len(stories), count, device=device)
    state, tokens = space.state, None
    for length in range(1, space.longest + 1):
        log_probs, state = space.step(state, tokens)
        log_probs = space.restrict(log_probs, stories, prefixes)
        rows = log_probs.shape[1]  # 1 at the first step, then `count`
        draws = torch.tensor([_uniform_draws(rngs[story], count) for story in stories])
        tokens, token_log_probs = _draw(log_probs, draws.to(device), settings)
        del log_probs  # so that the next step reuses its memory
        sums = sums + token_log_probs

        unfinished = []
        for index, (story, drawn, totals) in enumerate(zip(stories, tokens.tolist(), sums.tolist(), strict=True)):
            prefixes[index] = [(*prefixes[index][row % rows], token) for row, token in enumerate(drawn)]
            for row, prefix in enumerate(prefixes[index]):
                if prefix[-1] in space.stops and row not in finished[story]:
                    score = normalised(totals[row], length, settings.length_penalty)
                    finished[story][row] = Hypothesis(prefix, score)
            if len(finished[story]) < count:
                unfinished.append(index)
        if not unfinished:
            break

        stories = [stories[index] for index in unfinished]
        prefixes = [prefixes[index] for index in unfinished]
        sums, tokens = sums[unfinished], tokens[unfinished]
        parent_rows = torch.tensor(unfinished)[:, None] * rows + torch.arange(count) % rows
        state = state.select(parent_rows.to(device))
    return [_possible_endings(by_row) for by_row in finished]


def _uniform_draws(rng: Random, count: int) -> list[float]:
    return [rng.random() for _ in range(count)]


def _possible_endings(by_row: dict[int, Hypothesis]) -> list[Hypothesis]:
    return [by_row[row] for row in sorted(by_row) if by_row[row].score > -torch.inf]


def _draw(log_probs: Tensor, draws: Tensor, settings: Request) -> tuple[Tensor, Tensor]:
    """Inverse transform sampling from `log_probs` (story, row, token), with uniform `draws` (story, row).

    Returns the tokens, and their log-probabilities before temperature and truncation, each (story, row).
    """
    vocabulary_size = log_probs.shape[2]
    top_k = min(settings.top_k or vocabulary_size, vocabulary_size)
    top_log_probs, top_tokens = log_probs.topk(top_k)
    tempered = (top_log_probs - top_log_probs[..., :1]) / max(settings.temperature, 1e-6)
    probabilities = tempered.softmax(dim=2).nan_to_num()

    mass_before = probabilities.cumsum(dim=2) - probabilities
    in_nucleus = mass_before < settings.top_p
    cumulative = (probabilities * in_nucleus).cumsum(dim=2)
    thresholds = draws[..., None] * cumulative[..., -1:]
    ranks = (cumulative < thresholds).sum(dim=2, keepdim=True)

    shape = (*draws.shape, -1)
    tokens = top_tokens.expand(shape).gather(2, ranks).squeeze(2)
    token_log_probs = top_log_probs.expand(shape).gather(2, ranks).squeeze(2)
    return tokens, token_log_probs
