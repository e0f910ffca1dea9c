"""The judge on a cloze set, and what it saves by encoding a story once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import storyend
from benchmarks.common import STORYEND, Result, corpus, medians, whole_process

ENDINGS = 16


def run(scratch: Path) -> Iterator[Result]:
    file = corpus("cloze/2016-validation.csv", "cloze.csv", 1871, scratch)
    seconds, peak = whole_process([*STORYEND, "choose", "--input", file, "--output", scratch / "choices.txt"])
    yield Result("choose for 1,871 items, items a second", f"{1871 / seconds:.0f}")
    yield Result("choose for 1,871 items, peak GB", f"{peak:.2f}", "under 1.5", peak < 1.5)

    judge = storyend.load_judge()
    items = list(islice(storyend.read_stories(file), ENDINGS))
    # Numbered, so that no two are alike: the judge scores a repeated ending only once.
    endings = [f"{item.candidates[0]} {number}" for number, item in enumerate(items)]
    separate = [replace(item, candidates=(ending,)) for item, ending in zip(items, endings, strict=True)]
    shared, apart = medians(
        [lambda: judge.choose(items[0], endings), lambda: list(judge.choose_many(separate))], rounds=30
    )
    cost = shared / apart
    yield Result("16 endings for a story, against 16 stories in one batch", f"{cost:.2f}", "0.75 or less", cost <= 0.75)
