"""Stops the server in order: every client is answered, and no model is left running while Python exits."""

from __future__ import annotations

import asyncio
import atexit
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from fastapi import FastAPI

from storyend.web.pool import ModelPool

_GRACE = 3  # seconds that the stories in progress get to finish in
_ANSWERING = 2  # seconds more, to send the last answers
_LAST_TURN = 60  # seconds that a program's exit waits for a model


class Server(uvicorn.Server):
    """On Ctrl-C or SIGTERM, uvicorn would wait for the requests and then fail them with a 500. These get a 503."""

    def __init__(self, app: FastAPI, pool: ModelPool) -> None:
        timeout = _GRACE + _ANSWERING
        super().__init__(uvicorn.Config(app, log_level="error", access_log=False, timeout_graceful_shutdown=timeout))
        self._pool = pool

    def run_until_stopped(self, listener: socket.socket) -> None:
        try:
            with suppress(KeyboardInterrupt), _terminating_as_interrupt():
                self.run([listener])
        finally:
            if not self._pool.close(0):
                # The process aborts if Python exits while a thread is inside torch.
                atexit.register(self._pool.close, _LAST_TURN)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._pool.stop()
        asyncio.get_running_loop().call_later(_GRACE, self._pool.abort)
        await super().shutdown(sockets)
        if self.force_exit and self.server_state.tasks:  # a second Ctrl-C cuts the grace short
            self._pool.abort()
            await asyncio.wait(self.server_state.tasks, timeout=_ANSWERING)


@contextmanager
def _terminating_as_interrupt() -> Iterator[None]:
    """uvicorn raises its signal again once it has stopped, and by default SIGTERM then kills before any clean-up."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
