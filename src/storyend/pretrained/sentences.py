"""Sentence vectors from a sentence-transformers model: the mean of its tokens' states, at length 1."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from storyend.pretrained.hub import Base

_BATCH, _LONGEST = 64, 256


class SentenceEncoder:
    def __init__(self, base: Base) -> None:
        self.network, _ = base.network("AutoModel")
        self.network.pooler = None  # never used, and many files lack it
        self.tokenizer = base.tokenizer()

    @torch.no_grad()
    def __call__(self, sentences: Sequence[str]) -> dict[str, Tensor]:
        ordered, vectors = sorted(set(sentences), key=lambda text: (len(text), text)), list[Tensor]()
        longest = min(_LONGEST, self.network.config.max_position_embeddings - 2)
        for start in range(0, len(ordered), _BATCH):
            some = ordered[start : start + _BATCH]
            inputs = self.tokenizer(some, padding=True, truncation=True, max_length=longest, return_tensors="pt")
            states = self.network(**inputs.to(self.network.device)).last_hidden_state.float()
            vectors += torch.nn.functional.normalize((states * inputs.attention_mask[..., None]).sum(dim=1)).cpu()
        return dict(zip(ordered, vectors, strict=True))
