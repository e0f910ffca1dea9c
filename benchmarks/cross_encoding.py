"""`cross-encoder` on cloze items, beside sentence-transformers' `CrossEncoder` on the same weights."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import torch

import storyend
from benchmarks.common import Result, corpus, medians, ratio
from storyend.inference.loading import load
from storyend.nn.hardware import Hardware
from storyend.pretrained.lora import merge_lora

ITEMS = 48


def run(scratch: Path) -> Iterator[Result]:
    import transformers
    from sentence_transformers import CrossEncoder

    items = list(islice(storyend.read_stories(corpus("cloze/2016-validation.csv", "cloze.csv", ITEMS, scratch)), ITEMS))
    judge, plain = storyend.load_judge("cross-encoder", device="cpu"), load("cross-encoder", Hardware.of("cpu")).model
    transformers.utils.logging.disable_progress_bar()
    merge_lora(plain.network)
    plain.network.save_pretrained(scratch / "encoder")
    plain.encoder.tokenizer.save_pretrained(scratch / "encoder")
    theirs = CrossEncoder(str(scratch / "encoder"), device="cpu", model_kwargs={"dtype": torch.float32})
    pairs = [(str(item), ending) for item in items for ending in item.candidates]
    scores = {}

    def by_storyend() -> None:
        scores["ours"] = torch.tensor([own.score for choice in judge.choose_many(items) for own in choice.endings])

    def by_them() -> None:
        scores["theirs"] = torch.tensor(theirs.predict(pairs)) @ plain.mix.detach() * plain.scale

    ours, other = medians([by_storyend, by_them], rounds=1)
    gap = float((scores["ours"] - scores["theirs"]).abs().max())
    yield Result("cross-encoder, items a second", f"{ITEMS / ours:.1f}")
    yield Result("its largest difference from CrossEncoder's scores", f"{gap:.0e}", "under 1e-3", gap < 1e-3)
    yield ratio("cross-encoder, times as fast as CrossEncoder", other / ours, 1.3)
