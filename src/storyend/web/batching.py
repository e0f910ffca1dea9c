"""A model's queue, and the one thread that works it off. Requests that wait together run together."""

from __future__ import annotations

import asyncio
import queue
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from storyend.errors import StoryEndError

Work = Callable[[list[Any]], Sequence[Any]]
_GATHER, _LONGEST_GATHER = 0.2, 0.15  # of the last batch's time, and in seconds: how long a crowd is waited for
_MOST = 64  # requests in a batch


class Busy(Exception):
    """The queue is full."""


@dataclass
class Request:
    """Requests with one `key` have the same `work`, which gives a result for each item."""

    key: Hashable
    work: Work
    items: Sequence[Any]
    future: Future[Sequence[Any]] = field(default_factory=Future)


class Batcher:
    def __init__(self, size: int) -> None:
        self._queue: queue.Queue[Request | None] = queue.Queue(size)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    async def submit(self, key: Hashable, work: Work, items: Sequence[Any]) -> Sequence[Any]:
        request = Request(key, work, items)
        try:
            self._queue.put_nowait(request)
        except queue.Full as error:
            raise Busy from error
        return await asyncio.wrap_future(request.future)

    def close(self, seconds: float) -> bool:
        """Whether the thread has ended by then."""
        with suppress(queue.Full):
            self._queue.put(None, timeout=seconds)
            self._thread.join(seconds)
        return not self._thread.is_alive()

    def _serve(self) -> None:
        crowd, patience = 1, 0.0
        while True:
            waiting = [self._queue.get()]
            # A lone client never waits. A crowd's requests come back one by one, and are worth waiting for.
            deadline = time.monotonic() + patience
            with suppress(queue.Empty):
                while len(waiting) < _MOST:
                    left = max(0.0, deadline - time.monotonic()) if len(waiting) < crowd else 0
                    waiting.append(self._queue.get(timeout=left))
            started = time.monotonic()
            groups: dict[Hashable, list[Request]] = {}
            for request in waiting:
                if request and request.future.set_running_or_notify_cancel():
                    groups.setdefault(request.key, []).append(request)
            for group in groups.values():
                _run(group)
            if None in waiting:
                return
            crowd = len(waiting) + self._queue.qsize()
            patience = min(_GATHER * (time.monotonic() - started), _LONGEST_GATHER)


def _run(group: Sequence[Request]) -> None:
    try:
        results = iter(group[0].work([item for request in group for item in request.items]))
    except Exception as error:
        if len(group) > 1 and isinstance(error, StoryEndError):
            for request in group:  # so that one client's bad story fails no other's
                _run([request])
        else:
            for request in group:
                request.future.set_exception(error)
        return
    for request in group:
        request.future.set_result([next(results) for _ in request.items])
