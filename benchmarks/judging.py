"""The default judge on a cloze set, and the time that it saves by encoding a story once for all its endings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import storyend
from benchmarks import limits
from benchmarks.common import STORYEND, Result, at_most, corpus, median_seconds, time_and_peak_memory

ENDINGS = 16


def run(scratch: Path) -> Iterator[Result]:
    file = corpus("cloze/2016-validation.csv", "cloze.csv", 1871, scratch)
    seconds, peak_gb = time_and_peak_memory([*STORYEND, "choose", "--input", file, "--output", scratch / "choices.txt"])
    yield Result("choose for 1,871 items, items/s", f"{1871 / seconds:.0f}")
    yield at_most("choose for 1,871 items, peak GB", peak_gb, limits.MAX_CHOOSE_GB)

    judge = storyend.load_judge()
    items = list(islice(storyend.read_stories(file), ENDINGS))
    # The endings are numbered to make them distinct, because the judge scores a repeated ending only once.
    endings = [f"{item.candidates[0]} {number}" for number, item in enumerate(items)]
    separate = [replace(item, candidates=(ending,)) for item, ending in zip(items, endings, strict=True)]
    shared_seconds, separate_seconds = median_seconds(
        [lambda: judge.choose(items[0], endings), lambda: list(judge.choose_many(separate))], rounds=30
    )
    cost = shared_seconds / separate_seconds
    yield at_most("16 endings for one story, time vs a batch of 16 stories", cost, limits.MAX_SHARED_STORY_VS_SEPARATE)
