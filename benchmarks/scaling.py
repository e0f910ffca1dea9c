"""Ten times the stories, and a story ten times as long."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, cycle, islice
from pathlib import Path

import storyend
from benchmarks.common import STORYEND, Result, corpus, matrix_work, medians, whole_process
from storyend.inference.loading import load
from storyend.inference.writer import Writer
from storyend.nn.hardware import Hardware


def long_story(scratch: Path) -> Iterator[Result]:
    stories = storyend.read_stories(corpus("rocstories/validation.csv", "stories.csv", 200, scratch))
    sentences = list(islice(chain.from_iterable(story.sentences for story in stories), 8 * 64))
    writer = storyend.load_writer(device="cpu")
    batches = [[sentences[start : start + length] for start in range(0, 8 * 64, 64)] for length in (6, 64)]
    works = [lambda batch=batch: list(writer.write_many(batch)) for batch in batches]
    short, long = medians(works, rounds=3)
    plain = Writer(load(writer.name, Hardware.of("cpu")))  # packed products pad their rows, which no equation needs
    least, most = (matrix_work(lambda batch=batch: list(plain.write_many(batch))) for batch in batches)
    growth = most / least
    yield Result("64 sentences, times the matrix work of 6", f"{growth:.1f}")
    yield Result(
        "64 sentences, times the time of 6", f"{long / short:.1f}", f"{growth:.1f} or less", long / short <= growth
    )


def many_stories(scratch: Path) -> Iterator[Result]:
    stories = storyend.read_stories(corpus("rocstories/train.csv.xz", "stories.csv", 40_000, scratch))
    lines = [f"{story}\n" for story in islice(cycle(stories), 40_000)]
    runs = []
    for count in (4_000, 40_000):
        (scratch / "raw.txt").write_text("".join(lines[:count]), encoding="utf-8")
        flags = ["--input", scratch / "raw.txt", "--layout", "lines", "--output", scratch / "endings.txt"]
        runs.append(whole_process([*STORYEND, "write", *flags]))
    (few_seconds, few_peak), (seconds, peak) = runs
    time, memory = seconds / few_seconds, peak / few_peak
    yield Result("40,000 stories, times the time of 4,000", f"{time:.1f}", "11 or less", time <= 11)
    yield Result("40,000 stories, times the memory of 4,000", f"{memory:.2f}", "1.2 or less", memory <= 1.2)
    yield Result("40,000 stories, peak GB", f"{peak:.2f}", "under 1.5", peak < 1.5)
