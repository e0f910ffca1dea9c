"""The time to review a class of 30, against the time to rank it with the same judge."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import storyend
from benchmarks import limits
from benchmarks.common import Result, at_most, corpus, median_seconds

PUPILS = 30


def run(scratch: Path) -> Iterator[Result]:
    file = corpus("cloze/2016-validation.csv", "cloze.csv", PUPILS, scratch)
    items = list(islice(storyend.read_stories(file), PUPILS))
    # The endings are numbered to make them distinct, because a judge reads a repeated ending only once.
    endings = [f"{item.candidates[0]} {number}" for number, item in enumerate(items)]
    for name in ("logic", "cross-encoder"):
        judge = storyend.load_judge(name)
        tasks = [partial(judge.review, items[0], endings), partial(judge.choose, items[0], endings)]
        review_seconds, choose_seconds = median_seconds(tasks, rounds=3)
        label = f"review a class of {PUPILS} with {name}, time vs choose"
        yield at_most(label, review_seconds / choose_seconds, limits.MAX_REVIEW_VS_CHOOSE)
