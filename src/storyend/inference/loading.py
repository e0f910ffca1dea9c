"""A model's name to the model."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from storyend.errors import StoryEndError
from storyend.models.base import Model, NeuralModel
from storyend.models.judges.base import JudgeModel, PairModel
from storyend.models.table import architecture_class
from storyend.models.writers.base import WriterModel
from storyend.nn.hardware import Hardware
from storyend.storage import checkpoint
from storyend.storage.opening import FileName
from storyend.text.stories import KEY_BYTES

_LOADING = threading.Lock()
_KINDS: dict[type, str] = {WriterModel: "a writer", JudgeModel: "a judge", PairModel: "an NLI model"}
_EXAMPLES = {"a writer": "mgcn-dp", "a judge": "logic", "an NLI model": "esim", "a parser": "parser"}


@dataclass(frozen=True)
class Loaded:
    name: str
    folder: Path
    architecture: str
    model: Any
    hardware: Hardware
    record: Mapping[str, Any]

    @property
    def kind(self) -> str:
        return next((kind for base, kind in _KINDS.items() if isinstance(self.model, base)), "a parser")

    def require(self, kind: str) -> Loaded:
        if self.kind != kind:
            raise StoryEndError(
                f"{self.name} is {self.kind}, and {kind} is wanted here. Name one, such as {_EXAMPLES[kind]}."
            )
        return self

    def is_same(self, other: Loaded) -> bool:
        """By their weights, so that a copy under another name is the same model."""
        return len({checkpoint.file_hash(own.folder / checkpoint.WEIGHTS) for own in (self, other)}) == 1

    @contextmanager
    def running(self) -> Iterator[None]:
        with torch.inference_mode(), self.hardware.autocast():
            yield

    def seen(self) -> set[bytes]:
        """The keys of the records that the model learnt from."""
        with checkpoint.reading(self.folder, checkpoint.SEEN):
            keys = (self.folder / checkpoint.SEEN).read_bytes()
        return {keys[start : start + KEY_BYTES] for start in range(0, len(keys), KEY_BYTES)}


def load(model: FileName, hardware: Hardware, plugins: Collection[str] = ()) -> Loaded:
    if not isinstance(model, str | os.PathLike):
        raise StoryEndError(f"a model cannot be {type(model).__name__}. Give its name, or its folder.")
    name = os.fspath(model)
    folder = checkpoint.find(name)
    if folder is None:
        raise StoryEndError(
            f"there is no model named {name}. Name a checkpoint folder, or one of the bundled models: "
            f"{', '.join(checkpoint.bundled_names())}."
        )
    manifest = checkpoint.read_manifest(folder)
    architecture = architecture_class(manifest.architecture, plugins)
    with checkpoint.reading(folder, checkpoint.CONFIG):
        config = architecture.Config.of(manifest.config)
    loaded: Model = architecture.load(folder, config)
    if isinstance(loaded, NeuralModel):
        loaded.to(hardware.device)
    with checkpoint.reading(folder, checkpoint.RECORD):
        record = dict(json.loads((folder / checkpoint.RECORD).read_bytes()))
    return Loaded(name, folder, manifest.architecture, loaded, hardware, record)


def load_shared(model: FileName, hardware: Hardware, plugins: Collection[str] = ()) -> Loaded:
    """As `load`, but the last few models stay loaded, for as long as their files do not change."""
    folder = checkpoint.find(os.fspath(model)) if isinstance(model, str | os.PathLike) else None
    if folder is None:
        return load(model, hardware, plugins)
    state = tuple((path.resolve(), path.stat().st_mtime_ns) for path in sorted(folder.iterdir()) if path.is_file())
    with _LOADING:
        return _kept(os.fspath(model), hardware, frozenset(plugins), state)


@lru_cache(maxsize=4)
def _kept(name: str, hardware: Hardware, plugins: frozenset[str], state: object) -> Loaded:
    return load(name, hardware, plugins)
