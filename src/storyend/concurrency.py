"""Slow calls, several at once."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_AHEAD = 4  # items for each worker, so that one slow item does not leave the others idle


def ordered_map(work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """As `map`, with `workers` calls at once. It reads only a little ahead, so the items may be a stream."""
    if workers == 1:
        yield from map(work, items)
        return
    items = iter(items)
    first_items = list(islice(items, workers))
    if not first_items:
        return
    # Unlike an executor's, these threads do not hold up Ctrl-C until their requests end.
    with ThreadPool(len(first_items)) as pool:
        pending: deque[AsyncResult[Result]] = deque()
        for item in chain(first_items, items):
            pending.append(pool.apply_async(work, (item,)))
            if len(pending) >= _AHEAD * workers:
                yield pending.popleft().get()
        while pending:
            yield pending.popleft().get()
