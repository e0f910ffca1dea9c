"""Names that stand for a writer together with its decoding and its judge."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from storyend.pretrained.extra import has_extra
from storyend.storage import checkpoint


class Preset(NamedTuple):
    model: str
    judge: str
    options: Mapping[str, object]
    summary: str


PRESETS = {
    "compact": Preset(
        "lm-large",
        "cross-encoder",
        {"decode": "consensus", "candidates": 8, "writer_weight": 2.5, "longest_copy": 4},
        "lm-large, with cross-encoder picking among its endings",
    ),
}
# Released names, which work everywhere and are listed nowhere.
ALIASES = {"best": "compact"}
BEST_JUDGE = "cross-encoder"


def default_reviewer() -> str:
    """The judge of `review` and of the metric `fit`: the best one that is installed."""
    return BEST_JUDGE if has_extra() else "logic"


def find_preset(name: str) -> Preset | None:
    return PRESETS.get(ALIASES.get(name, name))


def find_checkpoint(name: str) -> Path | None:
    """The folder of a preset's writer, of a bundled model or of a checkpoint."""
    preset = find_preset(name)
    return checkpoint.find(preset.model if preset else name)
