"""ESIM (Chen et al. 2017): does a premise entail a hypothesis, contradict it, or neither?"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import NamedTuple, Self

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from storyend.models.base import Loader, Loss, NeuralModel
from storyend.models.judges.base import PairModel
from storyend.models.judges.reading import ReadingConfig, choose_words, encode, word_vectors
from storyend.nn.dropout import Dropout
from storyend.nn.layout import Layout, pack
from storyend.nn.recurrent import Recurrent
from storyend.records import NLI_LABELS, Pair
from storyend.text.vocabulary import Vocabulary

_TOKENS_AT_ONCE = 32_768  # bounds the memory that many long pairs take


class EsimConfig(ReadingConfig):
    width: int = Field(128, ge=1)
    dropout: float = Field(0.15, ge=0, lt=1)
    balance_classes: bool = True


class Example(NamedTuple):
    premise: list[int]
    hypothesis: list[int]
    label: int


class Batch(NamedTuple):
    """The sentences are all the premises, then all the hypotheses."""

    ids: Tensor
    sentences: Layout
    labels: Tensor


class Esim(NeuralModel, PairModel):
    Config = EsimConfig
    training_defaults = {"epochs": 4, "batch_size": 128, "learning_rate": 2e-3}  # noqa: RUF012
    config: EsimConfig
    class_weights: Tensor

    def __init__(self, config: EsimConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        width = config.width
        self.words = word_vectors(config, vocabulary)
        self.dropout = Dropout(config.dropout)
        self.encoder = Recurrent("lstm", inputs=config.word_width, width=width, both_ways=True)
        self.project = nn.Linear(8 * width, width)
        self.composer = Recurrent("lstm", inputs=width, width=width, both_ways=True)
        self.hidden = nn.Linear(8 * width, width)
        self.classifier = nn.Linear(width, len(NLI_LABELS))
        self.register_buffer("class_weights", torch.ones(len(NLI_LABELS)))

    @classmethod
    def prepare(cls, config: EsimConfig, records: Sequence[Pair], load: Loader) -> Self:
        texts = (text for pair in records for text in (pair.premise, pair.hypothesis))
        vocabulary, vectors = choose_words(config, texts)
        model = cls(config, vocabulary)
        if vectors:
            model.words.adopt(vectors, vocabulary.words)
        if config.balance_classes:
            counts = Counter(pair.label for pair in records)
            weights = [len(records) / len(NLI_LABELS) / max(counts[label], 1) for label in NLI_LABELS]
            model.class_weights.copy_(torch.tensor(weights))
        return model

    def examples(self, records: Sequence[Pair]) -> list[Example]:
        examples = []
        for pair in records:
            premise = encode(self.vocabulary, pair.premise)
            hypothesis = encode(self.vocabulary, pair.hypothesis)
            examples.append(Example(premise, hypothesis, NLI_LABELS.index(pair.label)))
        return examples

    def size(self, example: Example) -> int:
        return len(example.premise)

    def batch(self, examples: Sequence[Example], rng: Random | None = None) -> Batch:
        premises, hypotheses, labels = zip(*examples, strict=True)
        ids, sentences = pack([*premises, *hypotheses], self.device)
        return Batch(ids, sentences, torch.tensor(labels, device=self.device))

    def forward(self, batch: Batch, step: int) -> dict[str, Loss]:
        logits = self._pair_logits(batch)
        loss = cross_entropy(logits, batch.labels, self.class_weights, reduction="sum")
        correct = (logits.argmax(dim=1) == batch.labels).sum()
        return {"label": Loss(loss, len(logits)), "accuracy": Loss(100 * correct, len(logits), weight=0)}

    def classify(self, pairs: Sequence[Pair]) -> Tensor:
        return self._pair_logits(self.batch(self.examples(pairs))).softmax(dim=1)

    def _pair_logits(self, batch: Batch) -> Tensor:
        premises, hypotheses = torch.arange(2 * len(batch.labels), device=self.device).chunk(2)
        hidden = self.compare(batch.ids, batch.sentences, premises, hypotheses)
        return self.logits(hidden)

    def logits(self, hidden: Tensor) -> Tensor:
        """(pair, label), from what `compare` returned."""
        logits: Tensor = self.classifier(self.dropout(hidden))
        return logits.float()

    def compare(self, ids: Tensor, sentences: Layout, premises: Tensor, hypotheses: Tensor) -> Tensor:
        """The hidden layer before the classifier: (pair, width). Each sentence is encoded only once.

        Args:
            ids: (word,), grouped into sentences by `sentences`.
            premises, hypotheses: (pair,), the indices of each pair's sentences.
        """
        states = self.encoder(self.dropout(self.words(ids)), sentences)
        chunk_size = max(1, _TOKENS_AT_ONCE // sentences.longest)
        chunks = zip(premises.split(chunk_size), hypotheses.split(chunk_size), strict=True)
        return torch.cat([self._compose(states, sentences, *chunk) for chunk in chunks])

    def _compose(self, states: Tensor, sentences: Layout, premises: Tensor, hypotheses: Tensor) -> Tensor:
        """Local inference and composition. As in the paper, a is the premise and b the hypothesis."""
        a_rows, a_layout = sentences.take(premises)
        b_rows, b_layout = sentences.take(hypotheses)
        a = states.index_select(0, a_rows)
        b = states.index_select(0, b_rows)
        a_padded, b_padded = a_layout.pad(a), b_layout.pad(b)
        scores = a_padded @ b_padded.transpose(1, 2)  # e_ij = a_i . b_j: (pair, a's word, b's word)

        encoded = torch.cat([a, b])
        a_aligned = a_layout.unpad(_aligned(scores, b_padded, b_layout))
        b_aligned = b_layout.unpad(_aligned(scores.transpose(1, 2), a_padded, a_layout))
        aligned = torch.cat([a_aligned, b_aligned])
        # m = [a; a~; a - a~; a * a~], where a~ is `aligned`; and the same for b.
        enhanced = self.project(torch.cat([encoded, aligned, encoded - aligned, encoded * aligned], dim=1)).relu()

        layout = Layout(torch.cat([a_layout.lengths, b_layout.lengths]), self.device)
        composed = self.composer(self.dropout(enhanced), layout)
        pooled = torch.cat([layout.mean(composed), layout.max(composed)], dim=1)
        pair_vectors = torch.cat(pooled.chunk(2), dim=1)  # v = [mean a; max a; mean b; max b]
        hidden: Tensor = self.hidden(self.dropout(pair_vectors))
        return hidden.tanh()


def _aligned(scores: Tensor, other: Tensor, layout: Layout) -> Tensor:
    """For each word, the attention-weighted mean of the `other` sentence's states, whose layout is `layout`."""
    weights = scores.masked_fill(~layout.present[:, None], -torch.inf).softmax(dim=2)
    return weights @ other
