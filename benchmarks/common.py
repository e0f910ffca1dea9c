"""The stories that the benchmarks run on, and how they time things."""

from __future__ import annotations

import csv
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("STORYEND_DATA", ROOT.parent / "shared" / "data"))
STORYEND = [sys.executable, "-m", "storyend"]
STORY = "Mara baked bread for the fair. She forgot to set the timer. Smoke filled the kitchen. The loaf came out black."


@dataclass(frozen=True)
class Result:
    what: str
    figure: str
    target: str = ""
    met: bool = True


def ratio(what: str, value: float, least: float) -> Result:
    return Result(what, f"{value:.2f}", f"{least} or more", value >= least)


def corpus(name: str, example: str, rows: int, scratch: Path) -> Path:
    """The real file where it is at hand; else the project's examples, repeated to its size."""
    if (DATA / name).exists():
        return DATA / name
    print(f"{DATA / name} is absent, so examples/{example} stands in for it", file=sys.stderr)
    with (ROOT / "examples" / example).open(encoding="utf-8", newline="") as stream:
        header, *body = csv.reader(stream)
    with (scratch / example).open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([header, *islice(cycle(body), rows)])
    return scratch / example


def medians(works: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Seconds for each, after a warm-up. They take turns, so that a busy moment slows them alike."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(rounds + 1):
        for work, own in zip(works, times, strict=True):
            start = time.perf_counter()
            work()
            own.append(time.perf_counter() - start)
    return [median(own[1:]) for own in times]


def matrix_work(work: Callable[[], object]) -> int:
    """The floating-point operations of its matrix products, with those on a graph's edges and in attention."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    def on_edges(nodes, edges, *_, **__):
        return 2 * edges[0] * nodes[1]

    def attention(queries, keys, *_, **__):
        return 4 * queries.numel() * keys[2]

    aten = torch.ops.aten
    unknown_to_torch = {
        aten._embedding_bag: on_edges,
        aten._embedding_bag_forward_only: on_edges,
        aten._scaled_dot_product_flash_attention_for_cpu: attention,
        aten._scaled_dot_product_flash_attention_for_cpu_backward: lambda _, *rest, **__: 2 * attention(*rest),
    }
    with FlopCounterMode(display=False, custom_mapping=unknown_to_torch) as counter:
        work()
    return counter.get_total_flops()


_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def whole_process(command: Sequence[object]) -> tuple[float, float]:
    """Seconds, and peak memory in GB. A small process starts it, since a child inherits its parent's peak."""
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", _PEAK, *map(str, command)])
    return time.perf_counter() - start, int(peak) / 1e9
