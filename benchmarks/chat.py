"""The storyteller beside its engine alone, and many requests at once against a slow server."""

from __future__ import annotations

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import storyend
from benchmarks import limits
from benchmarks.common import ROOT, STORY, STORYEND, Result, at_least, at_most, time_and_peak_memory
from storyend.chat.prompting import writing_messages
from storyend.engines.llama_cpp import request_body
from storyend.options import Request
from storyend.protocols import Sampling
from tests.stand_in import stand_in

STORIES = 3
SERVER_SECONDS = 0.5
SERVER_STORIES = 32


def storyteller(scratch: Path) -> Iterator[Result]:
    # The benchmarks' cache is empty, so this first call converts the model.
    seconds, peak = time_and_peak_memory([*STORYEND, "write", STORY, "--model", "storyteller"])
    yield Result("storyteller, first use after the download, seconds", f"{seconds:.0f}")
    yield at_most("storyteller, peak GB including the conversion", peak, limits.MAX_STORYTELLER_GB)

    writer = storyend.load_writer("storyteller", device="cpu")
    server = writer.loaded.engine.server

    def engine_alone(story: storyend.Story, tokens: int) -> None:
        messages = writing_messages(writer.loaded.proposer.template, story, Request())
        server.handle_chat_completions(request_body(messages, Sampling(tokens)) | {"stream": False})

    def timed(task, *arguments, **options) -> float:
        engine_alone(storyend.Story(("Once.",)), 1)  # leaves only the prompt's fixed part in the cache
        start = time.process_time()  # each task is long, so other load would not even out between them
        task(*arguments, **options)
        return time.process_time() - start

    generate_many, pieces = writer.loaded.engine.generate_many, []

    def counting(*arguments):
        for piece in generate_many(*arguments):
            pieces.append(piece)
            yield piece

    writer.loaded.engine.generate_many = counting
    one = alone = four = 0.0
    for story in islice(storyend.read_stories(ROOT / "data/held-out/storyteller-validation-short.jsonl.xz"), STORIES):
        pieces.clear()
        one += timed(writer.write, story)
        alone += timed(engine_alone, story, len(pieces))  # a piece is a token
        four += timed(writer.write, story, judge=lambda story, ending: 0, candidates=4)
    yield Result("storyteller, CPU seconds for one ending", f"{one / STORIES:.1f}")
    yield at_most(
        "storyteller, time vs llama.cpp alone for the same tokens", one / alone, limits.MAX_STORYTELLER_VS_ENGINE
    )
    yield at_most("storyteller, time for four candidates vs one", four / one, limits.MAX_FOUR_CANDIDATES_VS_ONE)


def concurrency(scratch: Path) -> Iterator[Result]:
    def slow(body: object) -> str:
        time.sleep(SERVER_SECONDS)
        return "She started again."

    seconds = []
    with stand_in(slow) as server:
        for at_once in (1, 8):
            writer = storyend.load_writer("openai:slow", base_url=server.url, concurrency=at_once)
            start = time.perf_counter()
            list(writer.write_many([STORY] * SERVER_STORIES))
            seconds.append(time.perf_counter() - start)
    yield at_least(
        "a slow server, speed of --concurrency 8 vs 1", seconds[0] / seconds[1], limits.MIN_CONCURRENCY_8_VS_1
    )
