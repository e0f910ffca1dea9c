"""Start-up, and a whole test set, as whole processes."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.common import STORY, STORYEND, Result, corpus, medians, whole_process


def run(scratch: Path) -> Iterator[Result]:
    commands = ([sys.executable, "-c", "import torch, spacy"], [*STORYEND, "write", STORY], [*STORYEND, "--help"])
    imports, one, helped = medians([partial(subprocess.check_output, command) for command in commands], rounds=5)
    yield Result("import torch and spaCy, seconds", f"{imports:.2f}")
    yield Result("write one story, seconds", f"{one:.2f}")
    yield Result("one story, times the import", f"{one / imports:.2f}", "1.5 or less", one / imports <= 1.5)

    traced = [sys.executable, "-X", "importtime", "-m", "storyend", "--help"]
    lines = subprocess.run(traced, capture_output=True, text=True, check=True).stderr.splitlines()
    heavy = {"torch", "spacy"} & {line.rpartition("|")[2].strip() for line in lines}
    yield Result("--help, seconds", f"{helped:.2f}")
    yield Result("--help imports, of torch and spaCy", ", ".join(heavy) or "neither", "neither", not heavy)

    file = corpus("rocstories/test.csv", "stories.csv", 4081, scratch)
    seconds, peak = whole_process([*STORYEND, "write", "--input", file, "--output", scratch / "endings.txt"])
    yield Result("write 4,081 stories, stories a second", f"{4081 / seconds:.0f}")
    yield Result("write 4,081 stories, peak GB", f"{peak:.2f}", "under 1.5", peak < 1.5)
