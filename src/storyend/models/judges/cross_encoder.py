"""A pretrained encoder that reads the story and an ending together. An NLI model is a strong starting point."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import accumulate, islice
from typing import Any, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import one_hot
from torch.nn.utils.rnn import pad_sequence

from storyend.errors import StoryEndError
from storyend.metrics.calibration import Outcome
from storyend.models.adapted import AdaptedConfig
from storyend.models.base import Loss
from storyend.models.judges.choosing import AdaptedJudge, Candidate, Item, flattened, like_lengths
from storyend.models.judges.diagnosis import (
    COLUMNS,
    SCANNED,
    DiagnosisHead,
    Labels,
    Readout,
    by_story,
    labels_of,
    level_loss,
)
from storyend.nn.hardware import Hardware
from storyend.pretrained.encoder import Encoding, PairEncoder, label_signs
from storyend.pretrained.hub import Base
from storyend.pretrained.lora import layers_of
from storyend.protocols import Diagnosis
from storyend.records import Pair, Story

_MAX_CACHE_BYTES = 3e9  # of the frozen layers' states; if they need more, they are recomputed in each epoch
_SPECIAL_TOKENS = 4  # the most that a tokenizer adds to a pair


class CrossEncoderConfig(AdaptedConfig):
    base: str = Field("cross-encoder/nli-deberta-v3-base", min_length=1)
    layers: int = Field(8, ge=1)
    level_weight: float = Field(0.25, ge=0)  # of `level_loss`
    diagnosis: bool = False  # learns to say what is wrong


class Inputs(NamedTuple):
    """`places`: for each token, its sentence's index among the `SCANNED` last, or `SCANNED` if it is in none."""

    encoding: Encoding
    places: list[int]
    labels: Labels


class CrossEncoder(AdaptedJudge):
    Config = CrossEncoderConfig
    extended_by = ("diagnosis",)
    extra_columns = COLUMNS
    training_defaults = {"epochs": 2, "batch_size": 16, "learning_rate": 6e-4, "warmup_steps": 10}  # noqa: RUF012

    def __init__(self, config: Any, base: Base, *, tuned: bool = True) -> None:
        super().__init__(config, base, tuned=tuned)
        self.encoder = PairEncoder(base)
        network_config = self.encoder.network.config
        signs = label_signs(network_config)
        if signs is None:  # not an NLI model: the first label's logit is the score
            signs = [1.0] + [0.0] * (network_config.num_labels - 1)
        # An NLI model is overconfident on cloze items, so training starts from a smaller scale.
        initial_scale = 0.4 if tuned else 1
        self.mix = nn.Parameter(torch.tensor(signs) * initial_scale)  # each label's weight in the score
        self.adapt(self.encoder.network, self.encoder.new_weights)
        _, layers = layers_of(self.network)
        self.frozen = layers[: -config.layers]
        self.head: DiagnosisHead | None = None
        self._autocast: Callable[[], AbstractContextManager[object]] = nullcontext
        self.extend(config)

    def extend(self, config: Any) -> None:
        self.config = config
        if not config.diagnosis:
            return
        if not self.encoder.reads_first_token:
            raise StoryEndError(f"diagnosis needs a base like BERT or DeBERTa, and {self.base.name} is not one.")
        width = self.network.config.hidden_size
        self.head = DiagnosisHead(ending_width=width, sentence_width=width)

    def for_training(self, hardware: Hardware) -> None:
        super().for_training(hardware)
        self._autocast = hardware.autocast  # `examples` runs the frozen layers outside any step

    def items(self, stories: Sequence[Story]) -> list[Item]:
        return [Item.of(story, self._candidates(story)) for story in stories]

    def _candidates(self, story: Story) -> list[Candidate]:
        pairs = [(str(story), ending) for ending in story.candidates]
        if self.head:
            encodings, token_ends = self.encoder.encode_with_ends(pairs)
        else:
            encodings, token_ends = self.encoder.encode(pairs), [[] for _ in pairs]
        candidates = []
        for encoding, ends, labels in zip(encodings, token_ends, labels_of(story), strict=True):
            candidates.append(Candidate(Inputs(encoding, _places(story, ends), labels), len(encoding["input_ids"])))
        return candidates

    def examples(self, records: Sequence[Story]) -> list[Item]:
        """The items, with the output of the frozen layers cached if it fits in memory."""
        items = super().examples(records)
        candidates = flattened(items)
        lengths = [candidate.length for candidate in candidates]
        if not self.frozen:
            return items
        cache_bytes = 2 * sum(lengths) * self.network.config.get_text_config().hidden_size  # in fp16
        if cache_bytes > _MAX_CACHE_BYTES:
            return items
        for rows in like_lengths(lengths):
            with self._autocast():
                states = self.encoder.states_after(self.frozen[-1], [candidates[row].inputs.encoding for row in rows])
            for row, row_states in zip(rows, states, strict=True):
                candidates[row] = replace(candidates[row], states=row_states)
        cached = iter(candidates)
        return [Item(list(islice(cached, len(item.candidates))), item.right) for item in items]

    def raw_scores(self, candidates: Sequence[Candidate]) -> Tensor:
        with self._using_cached_states(candidates):
            logits = self.encoder.logits([candidate.inputs.encoding for candidate in candidates])
        return (logits * self.mix).sum(dim=1)

    def _using_cached_states(self, candidates: Sequence[Candidate]) -> AbstractContextManager[None]:
        states = [candidate.states for candidate in candidates if candidate.states is not None]
        return self.encoder.skipping(self.frozen, states) if states else nullcontext()

    def _readout(self, head: DiagnosisHead, candidates: Sequence[Candidate]) -> Readout:
        with self._using_cached_states(candidates):
            logits, endings, tokens = self.encoder.logits_and_states([each.inputs.encoding for each in candidates])
        places = [torch.tensor(candidate.inputs.places) for candidate in candidates]
        padded = pad_sequence(places, batch_first=True, padding_value=SCANNED).to(tokens.device)
        members = one_hot(padded, SCANNED + 1)[..., :SCANNED].transpose(1, 2).to(tokens.dtype)  # (pair, place, token)
        lengths = members.sum(dim=2)
        sentences = members @ tokens / lengths.clamp(min=1)[..., None]
        readout: Readout = head((logits * self.mix).sum(dim=1), endings, sentences, lengths > 0)
        return readout

    def forward(self, batch: Sequence[Item], step: int) -> dict[str, Loss]:
        candidates = flattened(batch)
        if self.head is None:
            scores, losses = self.raw_scores(candidates), {}
        else:
            readout = self._readout(self.head, candidates)
            labels = torch.tensor([candidate.inputs.labels for candidate in candidates], device=self.device)
            scores, losses = readout.scores, self.head.losses(readout, labels)
        is_right = []
        for item in batch:
            is_right += [index == item.right for index in range(len(item.candidates))]
        level = level_loss(scores, scores.new_tensor(is_right), self.config.level_weight)
        return {**self.choice_losses(scores, batch), "level": level, **losses}

    def calibrate(self, outcomes: Sequence[Outcome]) -> None:
        super().calibrate(outcomes)
        if self.head:
            self.head.calibrate(outcomes)

    def can_diagnose(self) -> bool:
        return self.head is not None

    @torch.no_grad()
    def diagnose(self, stories: Sequence[Story]) -> list[list[Diagnosis]] | None:
        if self.head is None:
            return None
        candidates = flattened(self.items(stories))
        by_row: dict[int, Diagnosis] = {}
        for rows in like_lengths([candidate.length for candidate in candidates]):
            readout = self._readout(self.head, [candidates[row] for row in rows])
            by_row.update(zip(rows, self.head.diagnoses(readout), strict=True))
        return by_story(stories, [by_row[row] for row in range(len(candidates))])

    def entailments(self, pairs: Sequence[Pair]) -> Tensor | None:
        signs = label_signs(self.network.config)
        if signs is None:
            return None
        encodings = self.encoder.encode([(pair.premise, pair.hypothesis) for pair in pairs])
        probabilities = torch.zeros(len(pairs), len(self.mix))
        for rows in like_lengths([len(encoding["input_ids"]) for encoding in encodings]):
            logits = self.encoder.logits([encodings[row] for row in rows])
            probabilities[rows] = logits.softmax(dim=1).cpu()
        columns = []
        for sign in (1, 0, -1):  # entailment, neutral, contradiction
            columns.append(probabilities[:, torch.tensor(signs) == sign].sum(dim=1))
        return torch.stack(columns, dim=1)

    def words_read(self, story: Story) -> int | None:
        tokenizer = self.encoder.tokenizer
        plot_tokens = len(tokenizer.tokenize(str(story), verbose=False))
        ending_tokens = [len(tokenizer.tokenize(ending, verbose=False)) for ending in story.candidates]
        room = self.encoder.context - _SPECIAL_TOKENS - max(ending_tokens, default=0)
        if plot_tokens <= room:
            return None
        return len(str(story).split()) * max(room, 1) // plot_tokens

    def cuts_ending(self, story: Story, ending: str) -> bool:
        if self.words_read(replace(story, candidates=(ending,))) is None:
            return False
        # The tokenizer shortens whichever text is the longer.
        ending_tokens = len(self.encoder.tokenizer.tokenize(ending, verbose=False))
        return ending_tokens > (self.encoder.context - _SPECIAL_TOKENS) // 2


def _places(story: Story, token_ends: Sequence[int]) -> list[int]:
    """The `places` of `Inputs`, from `PairEncoder.encode_with_ends`."""
    next_starts = list(accumulate(len(sentence) + 1 for sentence in story.sentences))
    places = []
    for end in token_ends:
        place = SCANNED - len(story.sentences) + bisect_right(next_starts, end)
        places.append(place if end >= 0 and place >= 0 else SCANNED)
    return places
