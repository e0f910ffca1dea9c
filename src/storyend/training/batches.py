"""Which examples each step sees. It follows from the seed alone, so a resumed run needs no state."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

_POOL = 16  # batches that are sorted together: more means less padding, and less chance


def epoch_batches(sizes: Sequence[int], batch_size: int, rng: Random) -> list[list[int]]:
    """Every example once, in batches of like size, in random order."""
    order = list(range(len(sizes)))
    rng.shuffle(order)
    batches = []
    for start in range(0, len(order), _POOL * batch_size):
        pool = sorted(order[start : start + _POOL * batch_size], key=sizes.__getitem__)
        batches += [pool[first : first + batch_size] for first in range(0, len(pool), batch_size)]
    rng.shuffle(batches)
    return batches
