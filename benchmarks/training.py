"""A training step of MGCN-DP beside the paper's dense equations, on the same stories and weights."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random

import torch

import storyend
from benchmarks.common import Result, corpus, matrix_work, medians, ratio
from storyend.inference.loading import load
from storyend.models.writers.lexicon import Passage
from storyend.nn.hardware import Hardware
from storyend.training.batches import epoch_batches
from storyend.training.optimizers import optimizers_for
from storyend.training.settings import Training
from tests.nn import dense

BATCH, STEPS = 64, 6


def run(scratch: Path) -> Iterator[Result]:
    file = corpus("rocstories/validation.csv", "stories.csv", 4081, scratch)
    model = load("mgcn-dp", Hardware.of("cpu")).model
    examples: list[Passage] = model.examples(list(islice(storyend.read_stories(file), BATCH * STEPS)))
    by_length = epoch_batches([model.size(example) for example in examples], BATCH, Random(0))
    in_order = [range(start, start + BATCH) for start in range(0, len(examples), BATCH)]

    with torch.no_grad():
        batch = model.eval().batch(examples[:BATCH])
        torch.testing.assert_close(model(batch, 0)["words"].total, dense.loss(model.network, batch), rtol=1e-4, atol=0)

    (optimizer,) = optimizers_for(model, model.trainable(), Training())

    def epoch(batches, loss):
        for rows in batches:
            batch = model.train().batch([examples[row] for row in rows])
            optimizer.zero_grad()
            (loss(batch) / len(batch.targets)).backward()
            optimizer.step()

    works = [
        lambda: epoch(by_length, lambda batch: model(batch, 0)["words"].total),
        lambda: epoch(in_order, lambda batch: dense.loss(model.network, batch)),
    ]
    fast, plain = medians(works, rounds=2)
    yield Result("training, stories a second", f"{len(examples) / fast:.0f}")
    yield Result("the dense equations, stories a second", f"{len(examples) / plain:.0f}")
    yield ratio("a training step, times as fast as dense", plain / fast, 5)

    needed, dense_work = map(matrix_work, works)
    yield Result("the dense equations' matrix work, times storyend's", f"{dense_work / needed:.2f}")
    square = torch.randn(2048, 2048)
    rate = 2 * len(square) ** 3 / medians([lambda: square @ square], rounds=5)[0]
    yield Result("the machine's matmul rate, GFLOP/s", f"{rate / 1e9:.0f}")
    yield ratio("a training step's matrix work, as a share of that", needed / fast / rate, 0.6)
