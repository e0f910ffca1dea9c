"""The real app on loopback, in this process, where a test can slow it down, cut it off and restart it."""

import asyncio
import socket
import threading
import time
from collections import Counter
from contextlib import contextmanager

from storyend.options import EngineOptions
from storyend.sources.base import LoadOptions
from storyend.web.app import create_app
from storyend.web.pool import ModelPool
from storyend.web.stopping import Server
from storyend.web.uploads import Uploads


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Site:
    def __init__(self, models, base_url=None):
        self.models, self.options = models, LoadOptions(engine=EngineOptions(base_url=base_url))
        self.port = 0
        self.requests = Counter()  # by method and path
        self._held, self._is_cut_off = set(), False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        self.pool, self.uploads = ModelPool(self.models, self.options, queue=16), Uploads()
        self._app = create_app(self.pool, self.uploads)
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._server = Server(self, self.pool)
        self._thread = threading.Thread(target=self._server.run_until_stopped, args=[listener], daemon=True)
        self._thread.start()
        wait_until(lambda: self._server.started)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()
        self.uploads.close()

    @contextmanager
    def holding(self, path):
        """Requests for `path` wait until the block ends."""
        self._held.add(path)
        try:
            yield
        finally:
            self._held.remove(path)

    @contextmanager
    def cut_off(self):
        """Drops every connection, and each new one until the block ends."""
        self._is_cut_off = True
        self._loop.call_soon_threadsafe(self._drop_connections)
        try:
            yield
        finally:
            self._is_cut_off = False

    def _drop_connections(self):
        for connection in list(self._server.server_state.connections):
            connection.transport.abort()

    async def __call__(self, scope, receive, send):
        self._loop = asyncio.get_running_loop()
        if scope["type"] == "http":
            if self._is_cut_off:
                self._drop_connections()
                await asyncio.sleep(0)
                return
            self.requests[scope["method"], scope["path"]] += 1
            while scope["path"] in self._held:
                await asyncio.sleep(0.01)
        await self._app(scope, receive, send)
