"""`python -m benchmarks [NAME ...]` prints each figure beside its target, and fails if one is missed."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks import beams, candidates, cross_encoding, judging, scaling, serving, training, writing

BENCHMARKS = {
    "writing": writing.run,
    "judging": judging.run,
    "training": training.run,
    "beams": beams.run,
    "candidates": candidates.run,
    "cross-encoding": cross_encoding.run,
    "serving": serving.run,
    "long-story": scaling.long_story,
    "many-stories": scaling.many_stories,
}

print(f"{torch.cpu.get_capabilities().get('cpu_name')}, {torch.get_num_threads()} threads, torch {torch.__version__}")
missed = 0
with TemporaryDirectory() as scratch:
    os.environ["STORYEND_CACHE"] = scratch
    for name in sys.argv[1:] or BENCHMARKS:
        for result in BENCHMARKS[name](Path(scratch)):
            print(f"{result.what:58}{result.figure:>9}  {result.target}{'' if result.met else '  MISSED'}", flush=True)
            missed += not result.met
sys.exit(1 if missed else 0)
