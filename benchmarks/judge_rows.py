"""`python -m benchmarks.judge_rows TRAIN TEST`: the paper's judges, each trained with three seeds."""

import sys
from statistics import fmean, stdev
from tempfile import TemporaryDirectory

import storyend
from benchmarks.common import ROOT

PAPER = ROOT / "recipes" / "logic-paper.toml"
ROWS = {
    "both units": ("logic", {"config": PAPER}),
    "logic only": ("logic", {"config": PAPER, "units": ["logic"]}),
    "content only": ("logic", {"config": PAPER, "units": ["content"]}),
    "hepa": ("hepa", {"config": ROOT / "recipes" / "hepa.toml"}),
    "ending-only": ("ending-only", {}),
}


def accuracy(architecture, settings, seed, train, test):
    with TemporaryDirectory() as folder:
        storyend.train(architecture, train, out=folder, seed=seed, **settings)
        return storyend.evaluate(test, model=folder).systems[0].metrics["accuracy"].value


if __name__ == "__main__":
    for name, (architecture, settings) in ROWS.items():
        scores = [accuracy(architecture, settings, seed, *sys.argv[1:]) for seed in range(3)]
        each = ", ".join(f"{score:.1f}" for score in scores)
        print(f"{name}: {fmean(scores):.1f} ± {stdev(scores):.1f} ({each})", flush=True)
