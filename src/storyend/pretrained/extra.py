"""Whether the extra `pretrained` is installed."""

from __future__ import annotations

import os
from importlib.util import find_spec

from storyend.errors import StoryEndError

_FOR_TORCH_MODELS = ("transformers", "peft")


def has_extra(*modules: str) -> bool:
    """`modules` are the parts of it that are needed; by default, those that adapt a model in torch."""
    try:
        return all(find_spec(module) for module in modules or _FOR_TORCH_MODELS)
    except ImportError:
        return False


def require_extra(name: str, *modules: str) -> None:
    if not has_extra(*modules):
        raise StoryEndError(f'{name} needs the extra `pretrained`. Run: pip install "storyend[pretrained]"')
    # Else transformers asks the Hub to convert a model that has only pickles.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
