"""Names that stand for a writer together with its decoding and its judge."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from storyend.storage import checkpoint


class Preset(NamedTuple):
    model: str
    options: Mapping[str, Any]
    summary: str


PRESETS = {
    "best": Preset(
        "lm-large",
        {"decode": "consensus", "judge": "cross-encoder", "candidates": 8, "writer_weight": 2.5, "longest_copy": 4},
        "lm-large, with cross-encoder picking among its endings",
    ),
}


def find(name: str) -> Path | None:
    """The folder of a preset's writer, of a bundled model or of a checkpoint."""
    return checkpoint.find(PRESETS[name].model if name in PRESETS else name)
