"""Beam search over a whole batch of stories."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from storyend.decoding.space import Hypothesis, Space, Tokens, normalised

_GRACE = 2  # a live prefix is given up only if it could not win even with this many more tokens at no cost
_BLOCK = 64  # tokens

_Candidate = tuple[float, int, int]  # summed log-probability, row of the beam, next token


def beam_search(space: Space, *, width: int, length_penalty: float) -> list[list[Hypothesis]]:
    """Each story's finished endings, best first. A story leaves the batch as soon as its search is done.

    Args:
        space: the stories, the model's step function and the constraints.
        width: the number of live prefixes kept for each story.
        length_penalty: the exponent of the length by which an ending's log-probability is divided.
    """
    device = space.banned.device
    stories = list(range(len(space.banned)))  # those still in the batch
    finished: list[list[Hypothesis]] = [[] for _ in stories]
    prefixes: list[list[Tokens]] = [[()] for _ in stories]
    sums = torch.zeros(len(stories), 1, device=device)
    state, tokens = space.state, None
    for length in range(1, space.longest + 1):
        log_probs, state = space.step(state, tokens)
        rows = log_probs.shape[1]
        # Enough candidates to fill the beam even if every row ends with every stop token.
        count = width + rows * len(space.stops)
        candidates = _best(space.restrict(log_probs, stories, prefixes), sums, count)
        del log_probs  # the next step reuses its memory: fresh pages cost more than the softmax

        next_stories, next_prefixes, next_sums, next_tokens, parent_rows = [], [], [], [], []
        for index, (story, ranked) in enumerate(zip(stories, candidates, strict=True)):
            live, stopped = _split_stopped(ranked, space, width)
            for total, row, token in stopped:
                score = normalised(total, length, length_penalty)
                finished[story].append(Hypothesis((*prefixes[index][row], token), score))
            if not live:
                continue
            best_total, best_row, best_token = live[0]
            optimistic_score = normalised(best_total, length + _GRACE, length_penalty)
            if len(finished[story]) < width or optimistic_score > max(ending.score for ending in finished[story]):
                filler = (-math.inf, best_row, best_token)
                beam = live + [filler] * (width - len(live))
                next_stories.append(story)
                next_prefixes.append([(*prefixes[index][row], token) for _, row, token in beam])
                next_sums.append([total for total, _, _ in beam])
                next_tokens.append([token for _, _, token in beam])
                parent_rows.append([index * rows + row for _, row, _ in beam])
        if not next_stories:
            break

        stories, prefixes = next_stories, next_prefixes
        sums = torch.tensor(next_sums, device=device)
        tokens = torch.tensor(next_tokens, device=device)
        state = state.select(torch.tensor(parent_rows, device=device))
    return [sorted(endings, key=lambda ending: -ending.score) for endings in finished]


def _best(log_probs: Tensor, sums: Tensor, count: int) -> Iterator[Iterable[_Candidate]]:
    """Each story's top `count` of `sums` (story, row) plus `log_probs` (story, row, token), best first.

    The top tokens lie in the `count` blocks of the vocabulary with the highest maxima, so only those are sorted.
    """
    vocabulary_size = log_probs.shape[2]
    block_size = min(_BLOCK, vocabulary_size)
    maxima = log_probs.unfold(2, block_size, block_size).amax(dim=3)  # (story, row, block)
    if remainder := vocabulary_size % block_size:
        last_maximum = log_probs[..., -remainder:].amax(dim=2, keepdim=True)
        maxima = torch.cat([maxima, last_maximum], dim=2)
    blocks_per_row = maxima.shape[2]
    block_totals = (maxima + sums[..., None]).flatten(1)
    blocks = block_totals.topk(min(count, block_totals.shape[1])).indices

    # Every token of those blocks, as (story, candidate). A short last block runs past the vocabulary.
    rows = (blocks // blocks_per_row).repeat_interleave(block_size, dim=1)
    first_tokens = (blocks % blocks_per_row)[..., None] * block_size
    tokens = (first_tokens + torch.arange(block_size, device=sums.device)).flatten(1)
    flat_indices = rows * vocabulary_size + tokens.clamp(max=vocabulary_size - 1)
    totals = log_probs.flatten(1).gather(1, flat_indices) + sums.gather(1, rows)
    totals.masked_fill_(tokens >= vocabulary_size, -torch.inf)

    best_totals, best = totals.topk(min(count, totals.shape[1]))
    return map(zip, best_totals.tolist(), rows.gather(1, best).tolist(), tokens.gather(1, best).tolist())


def _split_stopped(ranked: Iterable[_Candidate], space: Space, width: int) -> tuple[list[_Candidate], list[_Candidate]]:
    """The best `width` candidates that continue, and those that stop and rank high enough to have made the beam."""
    live: list[_Candidate] = []
    stopped: list[_Candidate] = []
    for candidate in ranked:
        total, _, token = candidate
        if total == -math.inf or len(live) == width:
            break
        if token in space.stops:
            stopped.append(candidate)
        else:
            live.append(candidate)
    return live, stopped
