"""A bundled model by its name, or a checkpoint by its folder."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from storyend.errors import StoryEndError
from storyend.models.table import architecture_class
from storyend.pretrained.extra import require_extra
from storyend.sources.base import Loaded, LoadOptions
from storyend.sources.presets import find_checkpoint
from storyend.sources.storyteller import from_storyteller
from storyend.storage import checkpoint

if TYPE_CHECKING:
    from storyend.nn.hardware import Hardware
    from storyend.sources.torch_models import TorchModel


def from_checkpoint(name: str, options: LoadOptions) -> Loaded:
    folder = find_checkpoint(name)
    if folder is None:
        raise StoryEndError(f"there is no checkpoint named {name}. Name a folder that `storyend train` wrote.")
    if is_storyteller(name) and not options.trainable:
        return from_storyteller(name, folder, options)
    from storyend.sources.torch_models import load_torch

    return load_torch(name, folder, options, lambda hardware: _read(name, folder, hardware, options))


def is_storyteller(name: str) -> bool:
    """Whether `name` is a checkpoint that llama.cpp runs as a chat model. Nothing is loaded."""
    folder = find_checkpoint(name)
    return folder is not None and checkpoint.read_manifest(folder).architecture == "storyteller"


def _read(name: str, folder: Path, hardware: Hardware, options: LoadOptions) -> TorchModel:
    from storyend.models.adapted import Adapted
    from storyend.sources.torch_models import TorchModel

    manifest = checkpoint.read_manifest(folder)
    architecture = architecture_class(manifest.architecture, options.plugins)
    with checkpoint.reading(folder, checkpoint.CONFIG):
        config = architecture.Config.of(manifest.config)
    if issubclass(architecture, Adapted):
        require_extra(name)
        if options.base is not None:
            config = config.model_copy(update={"base": options.base, "revision": None})
    else:
        options.refuse_base(name)
    model = architecture.load(folder, config)
    with checkpoint.reading(folder, checkpoint.RECORD):
        record = dict(checkpoint.read_json(folder, checkpoint.RECORD))
    return TorchModel(name, model, hardware, folder=folder, architecture=manifest.architecture, record=record)
