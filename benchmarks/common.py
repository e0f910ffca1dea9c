"""What the benchmarks share: their data, their results, and how they measure time, memory and FLOPs."""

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
    """One line of the report. A figure without a limit is only printed."""

    label: str
    figure: str
    limit: str = ""
    passed: bool = True


def at_least(label: str, value: float, minimum: float) -> Result:
    return Result(label, f"{value:.2f}", f"at least {minimum}", value >= minimum)


def at_most(label: str, value: float, maximum: float) -> Result:
    return Result(label, f"{value:.2f}", f"at most {maximum}", value <= maximum)


def corpus(name: str, example: str, rows: int, scratch: Path) -> Path:
    """Returns the data file `name`. If it is missing, returns a file of `example`'s rows, repeated to `rows` rows."""
    if (DATA / name).exists():
        return DATA / name
    print(f"{DATA / name} is missing, so examples/{example} is used instead", file=sys.stderr)
    with (ROOT / "examples" / example).open(encoding="utf-8", newline="") as stream:
        header, *body = csv.reader(stream)
    with (scratch / example).open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([header, *islice(cycle(body), rows)])
    return scratch / example


def median_seconds(tasks: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Times each task, after one warm-up round. The tasks alternate, so that other load slows them equally."""
    timings: list[list[float]] = [[] for _ in tasks]
    for _ in range(rounds + 1):
        for task, seconds in zip(tasks, timings, strict=True):
            start = time.perf_counter()
            task()
            seconds.append(time.perf_counter() - start)
    return [median(seconds[1:]) for seconds in timings]


def matmul_flops(task: Callable[[], object]) -> int:
    """Counts the floating-point operations in a task's matrix products, including graph edges and attention."""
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
        task()
    return counter.get_total_flops()


_PRINT_PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def time_and_peak_memory(command: Sequence[object]) -> tuple[float, float]:
    """Runs a command, and returns seconds and GB. A small process starts it, as a child inherits its parent's peak."""
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", _PRINT_PEAK_MEMORY, *map(str, command)])
    return time.perf_counter() - start, int(peak) / 1e9
