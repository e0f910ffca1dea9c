"""Lets a training step finish when the user presses Ctrl-C, so that a consistent state can be saved."""

from __future__ import annotations

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import FrameType

log = logging.getLogger(__name__)


@dataclass
class Interrupt:
    """Whether the user has asked to stop."""

    requested: bool = False

    def handle(self, number: int, frame: FrameType | None) -> None:
        if self.requested:
            raise KeyboardInterrupt
        self.requested = True
        with suppress(RuntimeError):  # the signal may arrive in the middle of a write to the same stream
            log.info("stopping after this step, to save it; press Ctrl-C again to stop at once")


@contextmanager
def deferred_interrupt() -> Iterator[Interrupt]:
    """Puts off the first `KeyboardInterrupt` until the block ends. A program's own signal handlers are left alone."""
    interrupt = Interrupt()
    signals = []
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) is signal.default_int_handler:
                signals.append(number)
    try:
        for number in signals:
            signal.signal(number, interrupt.handle)
        yield interrupt
    finally:
        for number in signals:
            signal.signal(number, signal.default_int_handler)
    if interrupt.requested:
        raise KeyboardInterrupt
