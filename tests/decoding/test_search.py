from collections import Counter
from dataclasses import dataclass
from itertools import product
from random import Random

import pytest
import torch

from storyend.decoding.beam import _best, beam_search
from storyend.decoding.sampling import greedy, sample
from storyend.decoding.space import Space, normalised
from storyend.options import Request

SIZE, STOP, LONGEST = 4, 0, 4


def log_probs(story, prefix):
    rng = Random(f"{story} {prefix}")
    return torch.tensor([rng.gauss(0, 1.5) for _ in range(SIZE)]).log_softmax(0)


@dataclass
class State:
    rows: list

    def select(self, rows):
        flat = [row for line in self.rows for row in line]
        return State([[flat[row] for row in line] for line in rows.tolist()])


def step(state, tokens):
    if tokens is not None:
        state = State(
            [
                [(story, (*prefix, token)) for (story, prefix), token in zip(line, own, strict=True)]
                for line, own in zip(state.rows, tokens.tolist(), strict=True)
            ]
        )
    return torch.stack([torch.stack([log_probs(*row) for row in line]) for line in state.rows]), state


def space(stories, banned=(), after=lambda story, prefix: ()):
    mask = torch.zeros(len(stories), SIZE, dtype=torch.bool)
    mask[:, list(banned)] = True
    return Space(State([[(story, ())] for story in stories]), step, mask, [STOP], LONGEST, after)


def exhaustive(story, penalty):
    endings = [(*body, STOP) for length in range(LONGEST) for body in product(range(1, SIZE), repeat=length)]
    sums = {end: sum(log_probs(story, end[:k])[token].item() for k, token in enumerate(end)) for end in endings}
    return max(endings, key=lambda end: normalised(sums[end], len(end), penalty))


@pytest.mark.parametrize("penalty", [0, 1, 1.5])
def test_a_wide_beam_finds_what_exhaustive_search_finds(penalty):
    found = beam_search(space(range(12)), width=SIZE**LONGEST, length_penalty=penalty)
    assert [ends[0].tokens for ends in found] == [exhaustive(story, penalty) for story in range(12)]


@pytest.mark.parametrize(
    "search",
    [
        lambda where, stories: beam_search(where, width=2, length_penalty=1),
        lambda where, stories: greedy(where, Request()),
        lambda where, stories: sample(where, Request(), [Random(story) for story in stories], count=3),
    ],
    ids=["beam", "greedy", "sample"],
)
def test_a_story_gets_the_same_alone_and_in_a_batch_and_obeys_its_bans(search):
    def no_doubles(story, prefix):
        return prefix[-1:]

    together = search(space(range(9), [3], no_doubles), range(9))
    assert together == [search(space([story], [3], no_doubles), [story])[0] for story in range(9)]
    for tokens, _ in (end for ends in together for end in ends):
        assert tokens[-1] == STOP
        assert 3 not in tokens
        assert all(one != other for one, other in zip(tokens, tokens[1:], strict=False))  # noqa: RUF007


@pytest.mark.parametrize("size", [3, 64, 65, 640, 1003])
def test_the_candidates_found_block_by_block_are_the_best_of_all(size):
    rng = torch.Generator().manual_seed(size)
    scores, sums = torch.randn(6, 3, size, generator=rng), torch.randn(6, 3, generator=rng)
    scores[0, 1, -1] += 9  # in the last block, which may be short
    scores[1, 2, :7] += 9  # all in one block
    scores[2, :, :-2] = -torch.inf
    for line, found in zip(scores + sums[..., None], _best(scores, sums, 8), strict=True):
        every = [(value, row, token) for row, own in enumerate(line.tolist()) for token, value in enumerate(own)]
        expected = [candidate for candidate in sorted(every, reverse=True)[:8] if candidate[0] > -torch.inf]
        assert [candidate for candidate in found if candidate[0] > -torch.inf] == expected


def test_greedy_takes_the_likeliest_token():
    for story, (ending,) in enumerate(greedy(space(range(5)), Request())):
        free = ending.tokens[: LONGEST - 1]
        assert all(token == log_probs(story, free[:k]).argmax() for k, token in enumerate(free))


@pytest.mark.parametrize(("top_k", "top_p", "kept"), [(0, 1.0, SIZE), (2, 1.0, 2), (0, 0.01, 1)])
def test_samples_follow_the_truncated_distribution(top_k, top_p, kept):
    settings = Request(top_k=top_k, top_p=top_p, temperature=2)
    counts = Counter(end.tokens[0] for end in sample(space([1]), settings, [Random(0)], count=1500)[0])
    best = (log_probs(1, ()) / 2).topk(kept)
    expected = dict(zip(best.indices.tolist(), best.values.softmax(0).tolist(), strict=True))
    assert {token: count / 1500 for token, count in counts.items()} == pytest.approx(expected, abs=0.04)
