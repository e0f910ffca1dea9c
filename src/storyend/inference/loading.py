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
from storyend.inference.presets import PRESETS, find
from storyend.models.adapted import Adapted
from storyend.models.base import Model, NeuralModel
from storyend.models.judges.base import JudgeModel, PairModel
from storyend.models.table import architecture_class
from storyend.models.writers.base import WriterModel
from storyend.nn.hardware import Hardware
from storyend.pretrained import PREFIX
from storyend.pretrained.hub import require_extra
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
        if kind not in {self.kind, *(own for base, own in _KINDS.items() if isinstance(self.model, base))}:
            raise StoryEndError(
                f"{self.name} is {self.kind}, and {kind} is wanted here. Name one, such as {_EXAMPLES[kind]}."
            )
        return self

    def is_same(self, other: Loaded) -> bool:
        """By their weights, so that a copy under another name is the same model."""
        return self._identity() == other._identity()

    def _identity(self) -> str:
        untuned = self.architecture == PREFIX
        return self.model.base_hash if untuned else checkpoint.file_hash(self.folder / checkpoint.WEIGHTS)

    @contextmanager
    def running(self) -> Iterator[None]:
        with torch.inference_mode(), self.hardware.autocast():
            yield

    def seen(self) -> set[bytes]:
        """The keys of the records that the model learnt from."""
        if self.architecture == PREFIX:
            return set()
        with checkpoint.reading(self.folder, checkpoint.SEEN):
            keys = (self.folder / checkpoint.SEEN).read_bytes()
        return {keys[start : start + KEY_BYTES] for start in range(0, len(keys), KEY_BYTES)}


def load(model: FileName, hardware: Hardware, plugins: Collection[str] = (), base: FileName | None = None) -> Loaded:
    """`base` stands in for the pretrained model that an adapter names."""
    if not isinstance(model, str | os.PathLike):
        raise StoryEndError(f"a model cannot be {type(model).__name__}. Give its name, or its folder.")
    name = os.fspath(model)
    if name.startswith(PREFIX):
        from storyend.models.untuned import untuned

        plain = untuned(name if base is None else os.fspath(base)).to(hardware.device)
        return Loaded(name, plain.base.folder, PREFIX, plain, hardware, {})
    folder = find(name)
    if folder is None:
        raise StoryEndError(
            f"there is no model named {name}. Name a checkpoint folder, hf:NAME for a Hugging Face model, "
            f"or one of the bundled models: {', '.join(sorted([*checkpoint.bundled_names(), *PRESETS]))}."
        )
    manifest = checkpoint.read_manifest(folder)
    architecture = architecture_class(manifest.architecture, plugins)
    with checkpoint.reading(folder, checkpoint.CONFIG):
        config = architecture.Config.of(manifest.config)
    if issubclass(architecture, Adapted):
        require_extra(name)
    if base is not None:
        if not issubclass(architecture, Adapted):
            raise StoryEndError(f"{name} is built on no pretrained model. Leave --base out.")
        config = config.model_copy(update={"base": os.fspath(base), "revision": None})
    loaded: Model = architecture.load(folder, config)
    if isinstance(loaded, NeuralModel):
        loaded.to(hardware.device)
    with checkpoint.reading(folder, checkpoint.RECORD):
        record = dict(json.loads((folder / checkpoint.RECORD).read_bytes()))
    return Loaded(name, folder, manifest.architecture, loaded, hardware, record)


def needs_extra(name: str) -> bool:
    """Whether the model is built on a pretrained one."""
    folder = find(name)
    return name.startswith(PREFIX) or bool(folder and "base_hash" in checkpoint.read_manifest(folder).config)


def load_shared(
    model: FileName, hardware: Hardware, plugins: Collection[str] = (), base: FileName | None = None
) -> Loaded:
    """As `load`, but for inference alone. The last few models stay loaded, while their files do not change."""
    if not isinstance(model, str | os.PathLike):
        return load(model, hardware, plugins)
    name = os.fspath(model)
    folder = find(name.removeprefix(PREFIX))
    files = sorted(folder.iterdir()) if folder else ()
    state = tuple((path.resolve(), path.stat().st_mtime_ns) for path in files if path.is_file())
    with _LOADING:
        return _kept(name, hardware, frozenset(plugins), None if base is None else os.fspath(base), state)


@lru_cache(maxsize=8)
def _kept(name: str, hardware: Hardware, plugins: frozenset[str], base: str | None, state: object) -> Loaded:
    loaded = load(name, hardware, plugins, base)
    loaded.model.for_inference(hardware)
    return loaded
