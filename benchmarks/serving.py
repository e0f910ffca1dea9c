"""The server under one client and under sixteen, and its memory over 10,000 requests."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from statistics import quantiles

import storyend
from benchmarks.common import Result, corpus, ratio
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
        rates, answers = [], []
        for clients in (1, CLIENTS):
            start = time.perf_counter()
            with ThreadPoolExecutor(clients) as pool:
                waits, texts = zip(*pool.map(lambda story: post("write", story=str(story)), stories), strict=True)
            rates.append(STORIES / (time.perf_counter() - start))
            answers.append(texts)
            cuts = quantiles(waits, n=20)
            yield Result(f"{clients} at a time, endings a second", f"{rates[-1]:.1f}")
            yield Result(
                f"{clients} at a time, median and 95th percentile, ms", f"{1000 * cuts[9]:.0f}, {1000 * cuts[18]:.0f}"
            )
        yield ratio(f"{CLIENTS} clients, times the throughput of one", rates[1] / rates[0], 3)
        differing = sum(one != other for one, other in zip(*answers, strict=True))
        yield Result("endings that differ between the two", str(differing), "0", not differing)

        def mixed(number: int) -> None:
            """Each has a name that was never seen, which a leaking vocabulary would keep. One in ten writes."""
            story = stories[number % STORIES]
            text = f"{story} Then Q{number:x}ton came."
            post("choose", story=text, endings=[story.ending]) if number % 10 else post("write", story=text)

        sizes = []
        with ThreadPoolExecutor(CLIENTS) as pool:
            for first in range(0, REQUESTS, REQUESTS // 5):
                list(pool.map(mixed, range(first, first + REQUESTS // 5)))
                sizes.append(int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.process.pid)])) / 1000)
        figure = f"{sizes[0]:.0f}, {sizes[-1]:.0f}"
        yield Result("MB after 2,000 and after 10,000 requests", figure, "within 5%", sizes[-1] < 1.05 * sizes[0])
