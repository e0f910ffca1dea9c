"""The server's throughput and latency with one client and with sixteen, its memory, and how it shares a model."""

from __future__ import annotations

import http.client
import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from statistics import quantiles

import storyend
from benchmarks import limits
from benchmarks.common import Result, at_least, at_most, corpus
from tests.web.conftest import serving

STORIES, CLIENTS, REQUESTS = 192, 16, 10_000
BATCH_STORIES = 1000
SINGLE_STORY = "Bo came last in the race."


def run(scratch: Path) -> Iterator[Result]:
    file = corpus("rocstories/validation.csv", "stories.csv", STORIES, scratch)
    stories = list(islice(storyend.read_stories(file), STORIES))
    with serving(scratch / "log", "--model", "mgcn-dp", "--model", "logic") as server:

        def post(route: str, **body: object) -> tuple[float, str]:
            start = time.perf_counter()
            answer = server.client.post(f"/api/{route}", json=body).raise_for_status().json()
            return time.perf_counter() - start, answer["endings"][0]["text"]

        post("write", story=str(stories[0]))
        throughputs, endings = [], []
        for clients in (1, CLIENTS):
            start = time.perf_counter()
            with ThreadPoolExecutor(clients) as pool:
                responses = list(pool.map(lambda story: post("write", story=str(story)), stories))
            throughputs.append(STORIES / (time.perf_counter() - start))
            latencies, texts = zip(*responses, strict=True)
            endings.append(texts)
            percentiles = quantiles(latencies, n=20)
            median_ms, slow_ms = 1000 * percentiles[9], 1000 * percentiles[18]
            yield Result(f"{clients} at a time, endings/s", f"{throughputs[-1]:.1f}")
            yield Result(f"{clients} at a time, median and 95th percentile, ms", f"{median_ms:.0f}, {slow_ms:.0f}")
        speedup = throughputs[1] / throughputs[0]
        yield at_least(f"{CLIENTS} clients, throughput vs one", speedup, limits.MIN_CONCURRENT_VS_ONE_CLIENT)
        differing = sum(alone != batched for alone, batched in zip(*endings, strict=True))
        yield Result(f"{CLIENTS} clients, endings that differ from one client's", str(differing), "0", not differing)

        def post_with_new_name(number: int) -> None:
            """Each request has a new name, which would expose a growing vocabulary. One in ten is a `write`."""
            story = stories[number % STORIES]
            text = f"{story} Then Q{number:x}ton came."
            if number % 10 == 0:
                post("write", story=text)
            else:
                post("choose", story=text, endings=[story.ending])

        memory_mb = []
        with ThreadPoolExecutor(CLIENTS) as pool:
            for first in range(0, REQUESTS, REQUESTS // 5):
                list(pool.map(post_with_new_name, range(first, first + REQUESTS // 5)))
                resident_kb = subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.process.pid)])
                memory_mb.append(int(resident_kb) / 1000)
        yield Result("server MB after 2,000 and 10,000 requests", f"{memory_mb[0]:.0f}, {memory_mb[-1]:.0f}")
        growth = memory_mb[-1] / memory_mb[0]
        yield at_most("server memory after 10,000 requests vs 2,000", growth, limits.MAX_SERVER_MEMORY_GROWTH)
    yield from sharing(scratch, [str(story) for story in stories], "mgcn-dp")


def sharing(scratch: Path, stories: Sequence[str], model: str, *flags: str) -> Iterator[Result]:
    """Counts the stories of a long batch that run while a single story waits, and after the batch's client has gone."""
    log = scratch / "counted"
    with serving(log, "--plugin", "tests.web.counting", "--model", f"counted:{model}", *flags) as server:

        def batch_stories_done() -> int:
            return sum(line != SINGLE_STORY for line in log.read_text().splitlines())

        def write_single() -> None:
            server.client.post("/api/write", json={"story": SINGLE_STORY}).raise_for_status()

        connection = http.client.HTTPConnection(server.client.base_url.host, server.client.base_url.port)
        body = json.dumps({"stories": list(islice(cycle(stories), BATCH_STORIES))})
        connection.request("POST", "/api/write/batch", body, {"Content-Type": "application/json"})
        deadline = time.monotonic() + 120
        while not batch_stories_done():
            if time.monotonic() > deadline:
                raise TimeoutError("the server has not begun the batch")
            time.sleep(0.01)

        done_before = batch_stories_done()
        write_single()
        waited_for = log.read_text().splitlines().index(SINGLE_STORY) - done_before
        label = f"stories of a batch of {BATCH_STORIES:,} that a single one waits for"
        yield at_most(label, waited_for, limits.MAX_STORIES_BEFORE_A_SINGLE_ONE)

        done_at_leaving = batch_stories_done()
        connection.close()
        # The batch has stopped once a single story is served without any of its stories.
        done_before, done = -1, done_at_leaving
        while done != done_before:
            write_single()
            done_before, done = done, batch_stories_done()
        label = "stories of an abandoned batch that still run"
        yield at_most(label, done - done_at_leaving, limits.MAX_STORIES_AFTER_ABANDONING)
