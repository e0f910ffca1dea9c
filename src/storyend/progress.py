"""Lets a caller watch a model's first download from outside, however deep in the loading it happens."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple


class Step(NamedTuple):
    """How far the work on a base model has come: in bytes for a download, and in tensors for a conversion."""

    action: Literal["download", "convert"]
    name: str
    done: int
    total: int


class Abandoned(BaseException):
    """A watcher raises this to end the work. Like Ctrl-C, it passes every handler of errors."""


Watcher = Callable[[Step], None]
_watcher: ContextVar[Watcher] = ContextVar("watcher", default=lambda step: None)


def current_watcher() -> Watcher:
    """This thread's watcher, which other threads may then call."""
    return _watcher.get()


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
