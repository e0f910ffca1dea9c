"""Beam search over a whole batch of stories."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from storyend.decoding.space import Hypothesis, Space, Tokens, normalised

_GRACE = 2  # tokens that a live prefix is assumed to add for nothing, before it is given up
_BLOCK = 64  # tokens


def beam_search(space: Space, *, width: int, length_penalty: float) -> list[list[Hypothesis]]:
    """Each story's finished endings, best first. A story leaves the batch as soon as it is done."""
    stories = list(range(len(space.banned)))
    finished: list[list[Hypothesis]] = [[] for _ in stories]
    prefixes: list[list[Tokens]] = [[()] for _ in stories]
    device = space.banned.device
    sums = torch.zeros(len(stories), 1, device=device)
    state, tokens = space.state, None
    for length in range(1, space.longest + 1):
        log_probs, state = space.step(state, tokens)
        rows = log_probs.shape[1]
        # Enough candidates to fill the beam even if every row stops in every way.
        best = _best(space.restrict(log_probs, stories, prefixes), sums, width + rows * len(space.stops))
        del log_probs  # the next step reuses its memory: fresh pages cost more than the softmax
        going, beams = [], []
        for line, (story, ranked) in enumerate(zip(stories, best, strict=True)):
            live, stopped = _sort_out(ranked, space, width)
            finished[story] += [
                Hypothesis((*prefixes[line][row], token), normalised(value, length, length_penalty))
                for value, row, token in stopped
            ]
            hope = normalised(live[0][0], length + _GRACE, length_penalty) if live else -math.inf
            ends = finished[story]
            if live and (len(ends) < width or hope > max(end.score for end in ends)):
                going.append(line)
                beams.append(live + [(-math.inf, *live[0][1:])] * (width - len(live)))
        if not going:
            break
        lines = list(zip(going, beams, strict=True))
        stories = [stories[line] for line in going]
        prefixes = [[(*prefixes[line][row], token) for _, row, token in beam] for line, beam in lines]
        sums = torch.tensor([[value for value, _, _ in beam] for beam in beams], device=device)
        tokens = torch.tensor([[token for _, _, token in beam] for beam in beams], device=device)
        kept = [[line * rows + row for _, row, _ in beam] for line, beam in lines]
        state = state.select(torch.tensor(kept, device=device))
    return [sorted(ends, key=lambda end: -end.score) for ends in finished]


_Candidate = tuple[float, int, int]  # summed log-probability, row, token


def _best(log_probs: Tensor, sums: Tensor, count: int) -> Iterator[Iterable[_Candidate]]:
    """Each story's best of `sums` (story, row) plus `log_probs` (story, row, token).

    They lie in the blocks of tokens whose best is best, so one pass over the vocabulary finds them.
    """
    size = log_probs.shape[2]
    block = min(_BLOCK, size)
    tops = log_probs.unfold(2, block, block).amax(dim=3)
    if size % block:
        tops = torch.cat([tops, log_probs[..., -(size % block) :].amax(dim=2, keepdim=True)], dim=2)
    blocks = (tops + sums[..., None]).flatten(1).topk(min(count, tops[0].numel())).indices
    rows = (blocks // tops.shape[2]).repeat_interleave(block, dim=1)
    tokens = ((blocks % tops.shape[2])[..., None] * block + torch.arange(block, device=sums.device)).flatten(1)
    totals = log_probs.flatten(1).gather(1, rows * size + tokens.clamp(max=size - 1)) + sums.gather(1, rows)
    values, places = totals.masked_fill_(tokens >= size, -torch.inf).topk(min(count, totals.shape[1]))
    return map(zip, values.tolist(), rows.gather(1, places).tolist(), tokens.gather(1, places).tolist())


def _sort_out(ranked: Iterable[_Candidate], space: Space, width: int) -> tuple[list[_Candidate], list[_Candidate]]:
    """The best that go on, and those that stop. A stop counts only if it would have made the beam."""
    live: list[_Candidate] = []
    stopped: list[_Candidate] = []
    for candidate in ranked:
        if candidate[0] == -math.inf or len(live) == width:
            break
        (stopped if candidate[2] in space.stops else live).append(candidate)
    return live, stopped
