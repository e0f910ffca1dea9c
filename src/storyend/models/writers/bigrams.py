"""A bigram model of the training endings, which tells what is likely whatever the story."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from storyend.storage import checkpoint
from storyend.text.vocabulary import START

_FILE = "bigrams.safetensors"
_PRIOR_COUNT = 30  # the weight of the unigram distribution, in observations
_FLOOR = -7.0  # a log-probability. Without a floor, the rarest words would gain the most


class Bigrams:
    """`pairs` is (pair, 3): a word's id, the next word's id, and their count, sorted by the first."""

    def __init__(self, pairs: Tensor, vocabulary_size: int) -> None:
        self.pairs = pairs
        first, self.second, counts = pairs.long().unbind(1)
        self.counts = counts.float()
        self.lengths = first.bincount(minlength=vocabulary_size)
        self.starts = self.lengths.cumsum(0) - self.lengths
        self.totals = torch.full((vocabulary_size,), float(_PRIOR_COUNT)).index_add(0, first, self.counts)
        unigrams = torch.ones(vocabulary_size).index_add(0, self.second, self.counts)
        self.prior = _PRIOR_COUNT * unigrams / unigrams.sum()

    @classmethod
    def of(cls, endings: Iterable[Sequence[int]], vocabulary_size: int) -> Self:
        counts = Counter(pair for ending in endings for pair in pairwise([START, *ending]))
        pairs = sorted((*pair, count) for pair, count in counts.items())
        return cls(torch.tensor(pairs, dtype=torch.int32), vocabulary_size)

    @classmethod
    def load(cls, folder: Path, vocabulary_size: int) -> Self:
        tensors, _ = checkpoint.read_tensors(folder / _FILE)
        with checkpoint.reading(folder, _FILE):
            return cls(tensors["pairs"], vocabulary_size)

    def save(self, folder: Path) -> None:
        checkpoint.write_tensors(folder / _FILE, {"pairs": self.pairs})

    def commonness(self, previous: Tensor) -> Tensor:
        """How far each word's log-probability after `previous` (...,) is above the floor: (..., word), from 0 up."""
        words, rows = previous.cpu().unique(return_inverse=True)
        counts = self.prior.repeat(len(words), 1)
        spans = zip(self.starts[words].tolist(), self.lengths[words].tolist(), strict=True)
        for row, (start, length) in zip(counts, spans, strict=True):
            row.index_add_(0, self.second[start : start + length], self.counts[start : start + length])
        above_floor = counts.div_(self.totals[words, None]).log_().sub_(_FLOOR).relu_()
        return above_floor[rows].to(previous.device)
