"""How the cost of `write` grows with a story ten times as long, and with ten times as many stories."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, cycle, islice
from pathlib import Path

import storyend
from benchmarks import limits
from benchmarks.common import STORYEND, Result, at_most, corpus, matmul_flops, median_seconds, time_and_peak_memory
from storyend.inference.writer import Writer
from storyend.sources.table import load_trainable


def long_story(scratch: Path) -> Iterator[Result]:
    stories = storyend.read_stories(corpus("rocstories/validation.csv", "stories.csv", 200, scratch))
    sentences = list(islice(chain.from_iterable(story.sentences for story in stories), 8 * 64))
    writer = storyend.load_writer(device="cpu")
    long_stories = [sentences[start : start + 64] for start in range(0, 8 * 64, 64)]
    short_stories = [story[:6] for story in long_stories]
    short_seconds, long_seconds = median_seconds(
        [lambda: list(writer.write_many(short_stories)), lambda: list(writer.write_many(long_stories))], rounds=3
    )

    # FLOPs are counted on unpacked weights, because packed products pad their rows.
    unpacked = Writer(load_trainable(writer.name), writer.load_options)
    short_flops = matmul_flops(lambda: list(unpacked.write_many(short_stories)))
    long_flops = matmul_flops(lambda: list(unpacked.write_many(long_stories)))
    yield at_most("64 sentences, matrix FLOPs vs 6", long_flops / short_flops, limits.MAX_LONG_STORY_FLOPS_GROWTH)
    yield at_most("64 sentences, time vs 6", long_seconds / short_seconds, limits.MAX_LONG_STORY_TIME_GROWTH)


def many_stories(scratch: Path) -> Iterator[Result]:
    stories = storyend.read_stories(corpus("rocstories/train.csv.xz", "stories.csv", 40_000, scratch))
    lines = [f"{story}\n" for story in islice(cycle(stories), 40_000)]
    runs = []
    for count in (4_000, 40_000):
        (scratch / "raw.txt").write_text("".join(lines[:count]), encoding="utf-8")
        flags = ["--input", scratch / "raw.txt", "--layout", "lines", "--output", scratch / "endings.txt"]
        runs.append(time_and_peak_memory([*STORYEND, "write", *flags]))
    (few_seconds, few_gb), (many_seconds, many_gb) = runs
    yield at_most("40,000 stories, time vs 4,000", many_seconds / few_seconds, limits.MAX_MANY_STORIES_TIME_GROWTH)
    yield at_most("40,000 stories, peak memory vs 4,000", many_gb / few_gb, limits.MAX_MANY_STORIES_MEMORY_GROWTH)
    yield at_most("40,000 stories, peak GB", many_gb, limits.MAX_WRITE_GB)
