"""The server's throughput and latency with one client and with sixteen, and its memory over 10,000 requests."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from statistics import quantiles

import storyend
from benchmarks import limits
from benchmarks.common import Result, at_least, at_most, corpus
from tests.web.conftest import serving

STORIES, CLIENTS, REQUESTS = 192, 16, 10_000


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
