"""`cross-encoder` on cloze items, compared with sentence-transformers' `CrossEncoder` on the same weights."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import torch

import storyend
from benchmarks import limits
from benchmarks.common import Result, at_least, corpus, median_seconds
from storyend.pretrained.lora import merge_lora
from storyend.sources.table import load_trainable

ITEMS = 48


def run(scratch: Path) -> Iterator[Result]:
    import transformers
    from sentence_transformers import CrossEncoder

    items = list(islice(storyend.read_stories(corpus("cloze/2016-validation.csv", "cloze.csv", ITEMS, scratch)), ITEMS))
    judge, plain = storyend.load_judge("cross-encoder", device="cpu"), load_trainable("cross-encoder").model
    transformers.utils.logging.disable_progress_bar()
    merge_lora(plain.network)
    plain.network.save_pretrained(scratch / "encoder")
    plain.encoder.tokenizer.save_pretrained(scratch / "encoder")
    peer = CrossEncoder(str(scratch / "encoder"), device="cpu", model_kwargs={"dtype": torch.float32})
    pairs = [(str(item), ending) for item in items for ending in item.candidates]
    scores = {}

    def by_storyend() -> None:
        endings = chain.from_iterable(choice.endings for choice in judge.choose_many(items))
        scores["storyend"] = torch.tensor([ending.score for ending in endings])

    def by_sentence_transformers() -> None:
        scores["peer"] = torch.tensor(peer.predict(pairs)) @ plain.mix.detach() * plain.scale

    seconds, peer_seconds = median_seconds([by_storyend, by_sentence_transformers], rounds=1)
    gap = float((scores["storyend"] - scores["peer"]).abs().max())
    yield Result("cross-encoder, items/s", f"{ITEMS / seconds:.1f}")
    yield Result("cross-encoder, largest score difference from CrossEncoder", f"{gap:.0e}", "under 1e-3", gap < 1e-3)
    speedup = peer_seconds / seconds
    yield at_least("cross-encoder, speed vs CrossEncoder", speedup, limits.MIN_CROSS_ENCODER_VS_SENTENCE_TRANSFORMERS)
