"""Sentence vectors from a sentence-transformers model: mean pooling, normalised to unit length."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from storyend.pretrained.hub import Base

_BATCH_SIZE = 64
_MAX_TOKENS = 256


class SentenceEncoder:
    def __init__(self, base: Base) -> None:
        self.network, _ = base.network("AutoModel")
        self.network.pooler = None  # never used, and many files lack it
        self.tokenizer = base.tokenizer()

    @torch.no_grad()
    def __call__(self, sentences: Sequence[str]) -> dict[str, Tensor]:
        """Maps each distinct sentence to its vector (width,), on the CPU."""
        by_length = sorted(set(sentences), key=lambda text: (len(text), text))
        max_tokens = min(_MAX_TOKENS, self.network.config.max_position_embeddings - 2)
        vectors: list[Tensor] = []
        for start in range(0, len(by_length), _BATCH_SIZE):
            batch = by_length[start : start + _BATCH_SIZE]
            inputs = self.tokenizer(batch, padding=True, truncation=True, max_length=max_tokens, return_tensors="pt")
            states = self.network(**inputs.to(self.network.device)).last_hidden_state.float()
            sums = (states * inputs.attention_mask[..., None]).sum(dim=1)
            vectors += torch.nn.functional.normalize(sums).cpu()
        return dict(zip(by_length, vectors, strict=True))
