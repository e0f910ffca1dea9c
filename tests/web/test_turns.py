"""Clients take turns, one that goes away costs nothing more, and a server that stops answers them all."""

import asyncio
import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from storyend import Ending
from storyend.sources.base import Loaded, LoadOptions
from storyend.sources.table import SOURCES
from storyend.web.app import create_app
from storyend.web.batching import SLICE
from storyend.web.pool import ModelPool
from storyend.web.uploads import Uploads
from tests.web.conftest import serving

STORIES = [f"Ann had {number} hens." for number in range(200)]
SINGLE = "Bo fell."


class Gated:
    """A model that does nothing until its gate opens."""

    supports = frozenset()

    def __init__(self):
        self.gate = threading.Event()
        self.begun = []

    def propose(self, stories, request):
        self.begun += map(str, stories)
        assert self.gate.wait(60)
        return [[Ending(str(story).upper(), 0.0)] for story in stories]


class Call:
    """A request to the application, whose client can go away."""

    def __init__(self, app, route, **body):
        self._received = asyncio.Queue()
        self._received.put_nowait({"type": "http.request", "body": json.dumps(body).encode()})
        self._sent = asyncio.Queue()
        headers = [(b"host", b"localhost"), (b"content-type", b"application/json")]
        scope = {"type": "http", "method": "POST", "path": f"/api/{route}", "query_string": b"", "headers": headers}
        self._task = asyncio.create_task(app(scope, self._received.get, self._sent.put))

    async def answer(self):
        await self._task
        return self._sent.get_nowait()["status"], json.loads(self._sent.get_nowait()["body"])

    async def leave(self):
        self._received.put_nowait({"type": "http.disconnect"})
        await self._task


class Harness:
    def __init__(self, model, queue):
        self.model = model
        self.pool = ModelPool(["gated:"], LoadOptions(), queue=queue)
        self.app = create_app(self.pool, Uploads())

    async def running(self, count, route, **body):
        """A request, once the model has begun `count` stories."""
        call = Call(self.app, route, **body)
        await until(lambda: len(self.model.begun) >= count)
        return call

    async def waiting(self, route, **body):
        """A request, once it is in the queue."""
        queue = self.pool.served[0].batcher._waiting
        length = len(queue)
        call = Call(self.app, route, **body)
        await until(lambda: len(queue) > length)
        return call


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.001)


@pytest.fixture(params=[(None, SLICE), (1, 1), (3, 3)], ids=["in batches", "one at a time", "on a server"])
def served(request, monkeypatch):
    """A server with one place in its queue, and how many stories its model runs at once."""
    concurrency, at_once = request.param
    model = Gated()
    monkeypatch.setitem(SOURCES, "gated", lambda name, options: Loaded(name, proposer=model, concurrency=concurrency))
    harness = Harness(model, queue=1)
    yield harness, at_once
    model.gate.set()
    assert harness.pool.close(60)


def test_a_single_story_does_not_wait_for_a_whole_batch(served):
    server, at_once = served

    async def clients():
        batch = await server.running(at_once, "write/batch", stories=STORIES)
        single = await server.waiting("write", story=SINGLE)
        server.model.gate.set()
        return await batch.answer(), await single.answer()

    (_, batch), (_, single) = asyncio.run(clients())
    assert server.model.begun.index(SINGLE) <= 2 * SLICE
    assert single["endings"][0]["text"] == SINGLE.upper()
    results = [(result["id"], result["endings"][0]["text"]) for result in batch["results"]]
    assert results == [(str(number), story.upper()) for number, story in enumerate(STORIES, start=1)]


def test_a_client_that_goes_away_gives_up_its_place_and_its_stories(served):
    server, at_once = served

    async def clients():
        batch = await server.running(at_once, "write/batch", stories=STORIES)
        stream = await server.waiting("write/stream", story="Cy left.")
        assert (await Call(server.app, "write", story=SINGLE).answer())[0] == 503
        await stream.leave()
        await batch.leave()
        single = await server.waiting("write", story=SINGLE)
        server.model.gate.set()
        return await single.answer()

    assert asyncio.run(clients())[0] == 200
    assert sorted(server.model.begun) == sorted([*STORIES[:at_once], SINGLE])


@pytest.mark.parametrize(("ends_in_time", "status"), [(True, 200), (False, 503)])
def test_stopping_refuses_what_waits_and_lets_what_runs_finish(served, ends_in_time, status):
    server, at_once = served

    async def clients():
        running = await server.running(at_once, "write/batch", stories=STORIES[:at_once])
        waiting = await server.waiting("write/stream", story=SINGLE)
        server.pool.stop()
        assert (await waiting.answer())[0] == 503
        assert "stopping" in (await Call(server.app, "write", story=SINGLE).answer())[1]["detail"]
        if ends_in_time:
            server.model.gate.set()
        else:
            server.pool.abort()
        return await running.answer()

    assert asyncio.run(clients())[0] == status
    assert SINGLE not in server.model.begun


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_batch_answers_503_and_exits_0(tmp_path, stop):
    log = tmp_path / "log"
    with serving(log, "--plugin", "tests.web.counting", "--model", "stuck:") as server, ThreadPoolExecutor() as clients:
        answer = clients.submit(server.client.post, "/api/write/batch", json={"stories": STORIES})
        while not (log.read_text() or answer.done()):
            time.sleep(0.01)
        server.process.send_signal(stop)
        assert (answer.result().status_code, "Retry-After" in answer.result().headers) == (503, True)
        assert (server.process.wait(30), server.process.stderr.read()) == (0, "")
