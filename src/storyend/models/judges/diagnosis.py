"""What a judge learns besides choosing: whether one ending fits, what is wrong with it, and which sentence shows that.

P(fault) = (1 - fit) P(fault | wrong), and P(language) = fit P(faulty English | right).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from storyend.errors import StoryEndError
from storyend.metrics.calibration import Outcome, best_line
from storyend.models.base import Loss
from storyend.protocols import Diagnosis
from storyend.records import Story

COLUMNS = ("kind", "sentence", "language")
SCANNED = 40  # the number of last sentences that may be named
FAULTS = ("contradicts", "off-topic", "repeats", "nonsense")
_FAULT_OF_KIND = {
    **dict(zip(FAULTS, FAULTS, strict=True)),
    **dict.fromkeys(("contradiction", "wrong-person", "wrong-outcome", "wrong-mood", "impossible"), "contradicts"),
    **dict.fromkeys(("copy", "restatement"), "repeats"),
    **dict.fromkeys(("word-salad", "gibberish", "no-words"), "nonsense"),
}
_UNKNOWN = -1
_WEIGHT = 0.3  # of each of these losses, beside that of choosing


class Labels(NamedTuple):
    """What is known of one ending. Each may be `_UNKNOWN`. `sentence` is an index into the `SCANNED` last places."""

    fault: int
    language: int
    sentence: int


class Readout(NamedTuple):
    """scores: (ending,). kinds: (ending, fault or language). sentences: (ending, SCANNED), -inf where there is none."""

    scores: Tensor
    kinds: Tensor
    sentences: Tensor


def labels_of(story: Story) -> list[Labels]:
    """For each candidate. The columns `kind` and `sentence` are about the wrong endings, and `language` the right."""
    if story.label is None:  # it is to be judged, and its columns are the user's own
        return [Labels(_UNKNOWN, _UNKNOWN, _UNKNOWN)] * len(story.candidates)
    fault = _FAULT_OF_KIND.get(str(story.cells.get("kind")))
    language = str(story.cells.get("language")).lower() in ("true", "1")
    right = Labels(_UNKNOWN, int(language), _UNKNOWN)
    wrong = Labels(FAULTS.index(fault) if fault else _UNKNOWN, _UNKNOWN, _named_place(story))
    return [right if number == story.label else wrong for number in range(1, len(story.candidates) + 1)]


def _named_place(story: Story) -> int:
    cell = str(story.cells.get("sentence") or "")
    if not cell:
        return _UNKNOWN
    if not (cell.isdecimal() and 1 <= int(cell) <= len(story.sentences)):
        raise StoryEndError(
            f'the story that begins "{str(story)[:40]}" has {len(story.sentences)} sentences, and its column '
            f'sentence says "{cell[:20]}". Give a sentence\'s number, from 1, or leave the cell empty.'
        )
    return max(SCANNED - len(story.sentences) + int(cell) - 1, _UNKNOWN)


class DiagnosisHead(nn.Module):
    """Reads an ending's kind from a vector of `ending_width`, and each sentence's part from one of `sentence_width`."""

    fit_line: Tensor

    def __init__(self, *, ending_width: int, sentence_width: int) -> None:
        super().__init__()
        self.kinds = nn.Linear(ending_width, len(FAULTS) + 1)
        self.pointer = nn.Linear(sentence_width, 1, bias=False)
        self.register_buffer("fit_line", torch.tensor([1.0, 0.0]))  # slope and intercept, from a score to a logit

    def forward(self, scores: Tensor, endings: Tensor, sentences: Tensor, present: Tensor) -> Readout:
        """endings: (ending, width). sentences: (ending, SCANNED, width). present: (ending, SCANNED)."""
        pointers = self.pointer(sentences).squeeze(2).float().masked_fill(~present, -torch.inf)
        return Readout(scores.float(), self.kinds(endings).float(), pointers)

    def losses(self, readout: Readout, labels: Tensor) -> dict[str, Loss]:
        """labels: (ending, 3), the fields of `Labels`."""
        fault, language, sentence = labels.unbind(dim=1)
        is_right = language != _UNKNOWN
        language_loss = binary_cross_entropy_with_logits(
            readout.kinds[is_right, -1], language[is_right].float(), reduction="sum"
        )
        # The sentence may have been cut off, from a long story or by augmentation.
        was_read = readout.sentences.gather(1, sentence.clamp(min=0)[:, None]).squeeze(1).isfinite()
        return {
            "fault": _class_loss(readout.kinds[:, :-1], fault, fault != _UNKNOWN),
            "language": Loss(language_loss, int(is_right.sum()), _WEIGHT),
            "sentence": _class_loss(readout.sentences, sentence, was_read & (sentence != _UNKNOWN)),
        }

    def calibrate(self, outcomes: Sequence[Outcome]) -> None:
        self.fit_line.copy_(torch.tensor(best_line(outcomes)))

    def diagnoses(self, readout: Readout) -> list[Diagnosis]:
        """One for each ending. Its `sentence` counts back from the story's end, until `by_story` renumbers it."""
        slope, intercept = self.fit_line
        fits = (slope * readout.scores + intercept).sigmoid()
        faults = (1 - fits[:, None]) * readout.kinds[:, :-1].softmax(dim=1)
        language = fits * readout.kinds[:, -1].sigmoid()
        chances = torch.cat([faults, language[:, None]], dim=1)
        from_end = SCANNED - readout.sentences.argmax(dim=1)
        diagnoses = []
        for fit, ending_chances, place in zip(fits.tolist(), chances.tolist(), from_end.tolist(), strict=True):
            diagnoses.append(Diagnosis(fit, dict(zip((*FAULTS, "language"), ending_chances, strict=True)), place))
        return diagnoses


def by_story(stories: Sequence[Story], diagnoses: Sequence[Diagnosis]) -> list[list[Diagnosis]]:
    """Groups what `DiagnosisHead.diagnoses` gave for all the candidates, and numbers the sentences from 1."""
    remaining = iter(diagnoses)
    grouped = []
    for story in stories:
        story_diagnoses = [next(remaining) for _ in story.candidates]
        count = len(story.sentences)
        grouped.append([each._replace(sentence=max(count + 1 - each.sentence, 1)) for each in story_diagnoses])
    return grouped


def level_loss(scores: Tensor, is_right: Tensor, weight: float) -> Loss:
    """Choosing ignores a shift of a story's scores. This binary loss fixes it, so one ending's score has a meaning."""
    return Loss(binary_cross_entropy_with_logits(scores, is_right.float(), reduction="sum"), len(scores), weight)


def _class_loss(logits: Tensor, classes: Tensor, known: Tensor) -> Loss:
    return Loss(cross_entropy(logits[known], classes[known], reduction="sum"), int(known.sum()), _WEIGHT)
