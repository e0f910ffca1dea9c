"""What a `Writer` and a `Judge` have in common, so that either can stand for its model."""

from __future__ import annotations

from storyend.sources.base import Loaded, LoadOptions
from storyend.sources.functions import JudgeFunction, WriterFunction
from storyend.sources.table import load
from storyend.storage.opening import FileName


class ModelHandle:
    def __init__(self, loaded: Loaded, load_options: LoadOptions) -> None:
        self.loaded = loaded
        self.name = loaded.name
        self.load_options = load_options


def loaded_model(model: ModelHandle | FileName | WriterFunction | JudgeFunction, options: LoadOptions) -> Loaded:
    """A writer's model may also judge, and a judge's may write, as a language model does."""
    return model.loaded if isinstance(model, ModelHandle) else load(model, options)
