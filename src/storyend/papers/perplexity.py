"""A writer's perplexity on the validation stories' endings, which can tell two rows apart where BLEU cannot."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from storyend.metrics.bootstrap import bootstrap
from storyend.metrics.perplexity import corpus_perplexity
from storyend.papers.results import EndingLoss, Record
from storyend.records import Score

TITLE = "validation perplexity"


def perplexities(rows: Sequence[Sequence[EndingLoss]]) -> list[Score]:
    """Each row's perplexity, with its interval and a paired test against the first row."""
    runs = [np.array(losses, dtype=np.float64) for losses in rows]
    return [scores[TITLE] for scores in bootstrap(runs, {TITLE: corpus_perplexity})]


def are_paired(first: Sequence[EndingLoss], second: Sequence[EndingLoss]) -> bool:
    """Whether two rows were scored on the same endings, split into the same tokens."""
    return [loss.tokens for loss in first] == [loss.tokens for loss in second]


def recorded_perplexity(record: Record) -> Score | None:
    """The record's own figure, or else the one from its training, which has no interval."""
    if "perplexity" in record:
        return Score(**record["perplexity"])
    loss = (record.get("validation") or {}).get("words")
    is_variant_of_trained_row = "arcs removed" in record and record["minutes"] is None
    if loss is None or is_variant_of_trained_row:
        return None
    return Score(math.exp(loss))
