"""A model's queue, and the threads that work it off.

Requests take turns. A long one gets a slice of its items in each turn, and short ones that wait together run together.
"""

from __future__ import annotations

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from storyend.errors import StoryEndError
from storyend.web.threads import MODEL_THREAD

Result = TypeVar("Result")
Work = Callable[[list[Any]], Sequence[Any]]
SLICE = 32  # the most items in a turn
_GATHER, _LONGEST_GATHER = 0.2, 0.15  # of the last turn's time, and in seconds: how long a crowd is waited for


class Busy(Exception):
    """The queue is full."""

    def __init__(self) -> None:
        super().__init__("the server is busy. Try again in a moment.")


class Stopping(Exception):
    """The server is shutting down."""

    def __init__(self) -> None:
        super().__init__("the server is stopping. Send the request again when it is back.")


@dataclass(eq=False)
class _Request:
    key: Hashable
    work: Work
    items: Sequence[Any]
    slice_size: Callable[[], int]
    taken: int = 0  # how many items have been given to a thread
    results: dict[int, Any] = field(default_factory=dict)  # by index, since slices may end out of order
    future: Future[Sequence[Any]] = field(default_factory=Future)


class _Slice(NamedTuple):
    request: _Request
    indexes: range


class Batcher:
    def __init__(self, size: int, workers: int = 1) -> None:
        """`size` is how many requests may wait, and `workers` how many turns may run at once."""
        self._size = size
        self._waiting: deque[_Request] = deque()  # those with items left to take, in the order of their turns
        self._unanswered: set[_Request] = set()
        self._is_stopping = False
        self._changed = threading.Condition()
        self._threads = [threading.Thread(target=self._serve, name=MODEL_THREAD, daemon=True) for _ in range(workers)]
        for thread in self._threads:
            thread.start()

    async def submit(
        self, key: Hashable, work: Work, items: Sequence[Any], slice_size: Callable[[], int] = lambda: SLICE
    ) -> Sequence[Any]:
        """The result for each item. Cancelling the call gives up its place, and no more of its items are run.

        Args:
            key: Requests with one key have the same `work`, and may run together.
            work: Gives a result for each item of a list.
            items: The items.
            slice_size: The most items for one call of `work`. It is asked each turn, as a model may load meanwhile.
        """
        if not items:
            return []
        request = _Request(key, work, items, slice_size)
        request.future.set_running_or_notify_cancel()  # else a cancelled future would refuse a thread's late result
        with self._changed:
            if self._is_stopping:
                raise Stopping
            if self._is_full():
                raise Busy
            self._waiting.append(request)
            self._unanswered.add(request)
            self._changed.notify()
        try:
            return await asyncio.wrap_future(request.future)
        finally:
            self._withdraw(request)

    async def run(self, function: Callable[[], Result]) -> Result:
        """Calls `function` in a turn of its own."""
        results: Sequence[Result] = await self.submit(object(), lambda _: [function()], [None], lambda: 1)
        return results[0]

    def stop(self) -> None:
        """Starts no more turns. A request whose last items are running may still finish; any other is refused."""
        with self._changed:
            self._is_stopping = True
            for request in list(self._waiting):
                self._fail(request, Stopping())
            self._changed.notify_all()

    def abort(self) -> None:
        """As `stop`, and refuses the requests that are running too."""
        with self._changed:
            self.stop()
            for request in list(self._unanswered):
                self._fail(request, Stopping())

    def close(self, seconds: float) -> bool:
        """Aborts, and tells whether the threads have ended within `seconds`."""
        self.abort()
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        return not any(thread.is_alive() for thread in self._threads)

    def _is_full(self) -> bool:
        """One long request that is under way counts as running, not as waiting."""
        has_long_request = any(request.taken for request in self._waiting)
        places = self._size + 1 if has_long_request else self._size
        return len(self._waiting) >= places

    def _serve(self) -> None:
        crowd, patience = 1, 0.0
        while turn := self._next_turn(crowd, patience):
            started = time.monotonic()
            self._run(turn)
            # A lone client never waits. A crowd's requests come back one by one, and are worth waiting for.
            runs_in_batches = turn[0].request.slice_size() > 1
            is_whole = len(turn[0].indexes) == len(turn[0].request.items)
            crowd = min(len(turn) + len(self._waiting), SLICE) if runs_in_batches and is_whole else 1
            patience = min(_GATHER * (time.monotonic() - started), _LONGEST_GATHER)

    def _next_turn(self, crowd: int, patience: float) -> list[_Slice]:
        """Waits for work, and then up to `patience` seconds for `crowd` requests. It is empty once the server stops."""
        with self._changed:
            while True:
                self._changed.wait_for(lambda: self._waiting or self._is_stopping)
                self._changed.wait_for(lambda: len(self._waiting) >= crowd or self._is_stopping, patience)
                if self._is_stopping:
                    return []
                if self._waiting:  # else their clients have gone meanwhile
                    return self._take_turn()

    def _take_turn(self) -> list[_Slice]:
        first, *others = self._waiting
        room = first.slice_size()
        turn = [self._take_slice(first, room)]
        room -= len(turn[0].indexes)
        for request in others:
            # A long request does not fill the room, or a single story would wait for a slice of it in its own turn.
            if request.key == first.key and len(request.items) - request.taken <= room:
                turn.append(self._take_slice(request, room))
                room -= len(turn[-1].indexes)
        return turn

    def _take_slice(self, request: _Request, most: int) -> _Slice:
        indexes = range(request.taken, min(request.taken + most, len(request.items)))
        request.taken = indexes.stop
        self._waiting.remove(request)
        if request.taken < len(request.items):
            self._waiting.append(request)
            self._changed.notify()
        return _Slice(request, indexes)

    def _run(self, turn: Sequence[_Slice]) -> None:
        items = [request.items[index] for request, indexes in turn for index in indexes]
        try:
            results = iter(turn[0].request.work(items))
        except Exception as error:
            if len(turn) > 1 and isinstance(error, StoryEndError):
                for part in turn:  # so that one client's bad story fails no other's
                    self._run([part])
            else:
                for part in turn:
                    self._fail(part.request, error)
            return
        with self._changed:
            for request, indexes in turn:
                for index in indexes:
                    request.results[index] = next(results)
                if len(request.results) == len(request.items) and self._withdraw(request):
                    request.future.set_result([request.results[index] for index in range(len(request.items))])

    def _fail(self, request: _Request, error: Exception) -> None:
        if self._withdraw(request):
            request.future.set_exception(error)

    def _withdraw(self, request: _Request) -> bool:
        """Whether the request was still to be answered. Only the one caller who is told so may answer it."""
        with self._changed:
            if request in self._waiting:
                self._waiting.remove(request)
            was_unanswered = request in self._unanswered
            self._unanswered.discard(request)
            return was_unanswered
