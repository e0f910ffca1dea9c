"""The `write` command: start-up time, and a whole test set."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import limits
from benchmarks.common import STORY, STORYEND, Result, at_most, corpus, median_seconds, time_and_peak_memory


def run(scratch: Path) -> Iterator[Result]:
    commands = ([sys.executable, "-c", "import torch, spacy"], [*STORYEND, "write", STORY], [*STORYEND, "--help"])
    tasks = [partial(subprocess.check_output, command) for command in commands]
    import_seconds, write_seconds, help_seconds = median_seconds(tasks, rounds=5)
    yield Result("import torch and spaCy, seconds", f"{import_seconds:.2f}")
    yield Result("write one story, seconds", f"{write_seconds:.2f}")
    yield at_most(
        "write one story, time vs the imports", write_seconds / import_seconds, limits.MAX_ONE_STORY_VS_IMPORTS
    )

    traced_help = [sys.executable, "-X", "importtime", "-m", "storyend", "--help"]
    lines = subprocess.run(traced_help, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    slow_imports = imported & {"torch", "spacy"}
    yield Result("--help, seconds", f"{help_seconds:.2f}")
    yield Result("--help imports torch or spaCy", ", ".join(slow_imports) or "neither", "neither", not slow_imports)

    file = corpus("rocstories/test.csv", "stories.csv", 4081, scratch)
    seconds, peak_gb = time_and_peak_memory([*STORYEND, "write", "--input", file, "--output", scratch / "endings.txt"])
    yield Result("write 4,081 stories, stories/s", f"{4081 / seconds:.0f}")
    yield at_most("write 4,081 stories, peak GB", peak_gb, limits.MAX_WRITE_GB)
