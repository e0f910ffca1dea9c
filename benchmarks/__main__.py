"""`python -m benchmarks [NAME ...]` prints each figure, and fails if one is outside its limit in `limits.py`."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks import (
    beams,
    candidates,
    chat,
    cross_encoding,
    judging,
    reviewing,
    scaling,
    serving,
    training,
    workbooks,
    writing,
)
from storyend.nn.hardware import cpu_name

BENCHMARKS = {
    "writing": writing.run,
    "judging": judging.run,
    "reviewing": reviewing.run,
    "training": training.run,
    "beams": beams.run,
    "candidates": candidates.run,
    "cross-encoding": cross_encoding.run,
    "storyteller": chat.storyteller,
    "concurrency": chat.concurrency,
    "serving": serving.run,
    "long-story": scaling.long_story,
    "many-stories": scaling.many_stories,
    "workbook": workbooks.run,
}


def main(names: list[str]) -> None:
    for name in names:
        if name not in BENCHMARKS:
            sys.exit(f"There is no benchmark {name}. Choose from: {', '.join(BENCHMARKS)}.")
    print(f"{cpu_name()}, {torch.get_num_threads()} threads, torch {torch.__version__}")

    regressions = []
    with TemporaryDirectory() as scratch:
        os.environ["STORYEND_CACHE"] = scratch
        for name in names or BENCHMARKS:
            for result in BENCHMARKS[name](Path(scratch)):
                line = f"{result.label:66}{result.figure:>9}  {result.limit}"
                if not result.passed:
                    line += "  REGRESSION"
                    regressions.append(result.label)
                print(line.rstrip(), flush=True)
    if regressions:
        sys.exit(f"Outside their limits: {'; '.join(regressions)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
