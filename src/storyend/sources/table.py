"""The one table that maps a name's prefix to a source."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from storyend.errors import StoryEndError
from storyend.plugins import import_plugins
from storyend.sources.base import Loaded, LoadOptions, Source, location_of
from storyend.sources.checkpoints import from_checkpoint
from storyend.sources.functions import JudgeFunction, WriterFunction, from_function
from storyend.sources.gguf_files import from_gguf
from storyend.sources.hub import from_hub
from storyend.sources.presets import PRESETS, find_checkpoint, find_preset
from storyend.sources.servers import from_ollama, from_openai
from storyend.storage import checkpoint
from storyend.storage.opening import FileName

if TYPE_CHECKING:
    from storyend.sources.torch_models import TorchModel

# A name without one of these prefixes is a bundled model or a checkpoint folder.
SOURCES: dict[str, Source] = {
    "hf": from_hub,
    "gguf": from_gguf,
    "openai": from_openai,
    "ollama": from_ollama,
}
_NEED_EXTRA = frozenset(SOURCES)  # as opposed to those that users add


def load(model: FileName | WriterFunction | JudgeFunction, options: LoadOptions) -> Loaded:
    """A model by its name, its folder or its function."""
    if not isinstance(model, str | os.PathLike):
        return from_function(model, options)
    name = os.fspath(model)
    require_known(name, options)
    prefix = _prefix(name)
    source = from_checkpoint if prefix is None else SOURCES[prefix]
    loaded = source(name, options)
    loaded.preset = find_preset(name)
    return loaded


def load_trainable(model: FileName, *, plugins: Iterable[str] = ()) -> TorchModel:
    """A private copy of a torch model on the CPU, without the changes that speed up inference."""
    from storyend.sources.torch_models import require_torch

    return require_torch(load(model, LoadOptions("cpu", plugins=frozenset(plugins), private=True, trainable=True)))


def require_known(name: str, options: LoadOptions) -> None:
    """Checks the name without loading the model."""
    if not _is_known(name):
        import_plugins(options.plugins)  # one of them may add the source
    if not _is_known(name):
        prefixes = ", ".join(f"{prefix}:..." for prefix in SOURCES)
        bundled = ", ".join(sorted([*checkpoint.bundled_names(), *PRESETS]))
        raise StoryEndError(
            f"there is no model named {name}. Name a checkpoint folder, {prefixes}, or a bundled model: {bundled}."
        )


def needs_extra(name: str) -> bool:
    """Whether the model needs the extra `pretrained`."""
    if _prefix(name) in _NEED_EXTRA:
        return True
    folder = find_checkpoint(name)
    return folder is not None and "base_hash" in checkpoint.read_manifest(folder).config


def model_files(*models: object) -> list[FileName]:
    """The files that these models are read from, which an output must not replace."""
    files: list[FileName] = []
    for model in models:
        if not isinstance(model, str | os.PathLike):
            continue
        name = os.fspath(model)
        location = location_of(name) if _prefix(name) else name
        if folder := find_checkpoint(location):
            files.extend(folder.iterdir())
        elif os.path.isfile(location):
            files.append(Path(location))
    return files


def _is_known(name: str) -> bool:
    return _prefix(name) is not None or find_checkpoint(name) is not None


def _prefix(name: str) -> str | None:
    prefix, colon, _ = name.partition(":")
    return prefix if colon and prefix in SOURCES else None
