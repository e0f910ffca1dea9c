"""Which examples each step sees. The order depends only on the seed, so resuming needs no saved state."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

_POOL_BATCHES = 16  # batches that are sorted by length together: more means less padding, and less randomness


def epoch_batches(sizes: Sequence[int], batch_size: int, rng: Random) -> list[list[int]]:
    """One epoch's batches of indices into `sizes`, in random order. A batch's examples are of similar size."""
    order = list(range(len(sizes)))
    rng.shuffle(order)
    pool_size = _POOL_BATCHES * batch_size
    batches = []
    for start in range(0, len(order), pool_size):
        pool = sorted(order[start : start + pool_size], key=sizes.__getitem__)
        batches += [pool[first : first + batch_size] for first in range(0, len(pool), batch_size)]
    rng.shuffle(batches)
    return batches
