"""A training step of MGCN-DP, compared with the paper's dense equations, on the same stories and weights."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random

import torch

import storyend
from benchmarks import limits
from benchmarks.common import Result, at_least, corpus, matmul_flops, median_seconds
from storyend.models.writers.lexicon import Passage
from storyend.sources.table import load_trainable
from storyend.training.batches import epoch_batches
from storyend.training.optimizers import optimizers_for
from storyend.training.settings import Training
from tests.nn import dense

BATCH, STEPS = 64, 6


def run(scratch: Path) -> Iterator[Result]:
    file = corpus("rocstories/validation.csv", "stories.csv", 4081, scratch)
    model = load_trainable("mgcn-dp").model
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

    tasks = [
        lambda: epoch(by_length, lambda batch: model(batch, 0)["words"].total),
        lambda: epoch(in_order, lambda batch: dense.loss(model.network, batch)),
    ]
    seconds, dense_seconds = median_seconds(tasks, rounds=2)
    yield Result("training, stories/s", f"{len(examples) / seconds:.0f}")
    yield Result("training with the dense equations, stories/s", f"{len(examples) / dense_seconds:.0f}")
    yield at_least("training, speed vs the dense equations", dense_seconds / seconds, limits.MIN_TRAINING_VS_DENSE)

    flops, dense_flops = map(matmul_flops, tasks)
    yield Result("the dense equations, matrix FLOPs vs storyend", f"{dense_flops / flops:.2f}")
    square = torch.randn(2048, 2048)
    (square_seconds,) = median_seconds([lambda: square @ square], rounds=5)
    peak_flops_per_second = 2 * len(square) ** 3 / square_seconds
    yield Result("one large matrix product, GFLOP/s", f"{peak_flops_per_second / 1e9:.0f}")
    share = flops / seconds / peak_flops_per_second
    yield at_least("training, matrix FLOP/s as a share of that", share, limits.MIN_TRAINING_SHARE_OF_PEAK_FLOPS)
