"""Greedy decoding and sampling: endings that grow one token at a time, without looking back."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor

from storyend.decoding.settings import Decoding
from storyend.decoding.space import Hypothesis, Space, Tokens, normalised


def greedy(space: Space, settings: Decoding) -> list[list[Hypothesis]]:
    likeliest = settings.model_copy(update={"top_k": 1})
    return sample(space, likeliest, [Random(0)] * len(space.banned), count=1)


def sample(space: Space, settings: Decoding, rngs: Sequence[Random], *, count: int) -> list[list[Hypothesis]]:
    """`count` endings for each story, drawn with that story's own generator and scored by the model."""
    device = space.banned.device
    stories = list(range(len(space.banned)))
    finished: list[dict[int, Hypothesis]] = [{} for _ in stories]
    prefixes: list[list[Tokens]] = [[()] for _ in stories]
    sums = torch.zeros(len(stories), count, device=device)
    state, tokens = space.state, None
    for length in range(1, space.longest + 1):
        log_probs, state = space.step(state, tokens)
        log_probs = space.restrict(log_probs, stories, prefixes)
        rows = log_probs.shape[1]
        draws = torch.tensor([[rngs[story].random() for _ in range(count)] for story in stories])
        tokens, chosen = _draw(log_probs, draws.to(device), settings)
        del log_probs  # so that the next step reuses its memory
        sums = sums + chosen
        prefixes = [
            [(*line[row % rows], token) for row, token in enumerate(drawn)]
            for line, drawn in zip(prefixes, tokens.tolist(), strict=True)
        ]
        for story, line, totals in zip(stories, prefixes, sums.tolist(), strict=True):
            for row, (prefix, total) in enumerate(zip(line, totals, strict=True)):
                if prefix[-1] in space.stops and row not in finished[story]:
                    finished[story][row] = Hypothesis(prefix, normalised(total, length, settings.length_penalty))
        going = [line for line, story in enumerate(stories) if len(finished[story]) < count]
        if not going:
            break
        stories, prefixes = [stories[line] for line in going], [prefixes[line] for line in going]
        sums, tokens = sums[going], tokens[going]
        kept = torch.tensor(going)[:, None] * rows + torch.arange(count) % rows
        state = state.select(kept.to(device))
    return [[ends[row] for row in sorted(ends) if ends[row].score > -torch.inf] for ends in finished]


def _draw(log_probs: Tensor, draws: Tensor, settings: Decoding) -> tuple[Tensor, Tensor]:
    """A token for each uniform draw (story, row), and its log-probability under the model itself."""
    size = log_probs.shape[2]
    best, tokens = log_probs.topk(min(settings.top_k or size, size))
    tempered = (best - best[..., :1]) / max(settings.temperature, 1e-6)
    probabilities = tempered.softmax(dim=2).nan_to_num()
    before = probabilities.cumsum(dim=2) - probabilities
    cumulative = (probabilities * (before < settings.top_p)).cumsum(dim=2)
    rank = (cumulative < draws[..., None] * cumulative[..., -1:]).sum(dim=2, keepdim=True)
    shape = (*draws.shape, -1)
    return tokens.expand(shape).gather(2, rank).squeeze(2), best.expand(shape).gather(2, rank).squeeze(2)
