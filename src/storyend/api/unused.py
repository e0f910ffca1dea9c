"""Warns of the flags that nothing in a call will use. A writer checks its own, in `inference/unused.py`."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping

from storyend.keywords import flag_of
from storyend.sources.base import LoadOptions
from storyend.sources.checkpoints import is_storyteller
from storyend.sources.presets import find_checkpoint

log = logging.getLogger(__name__)

_SERVER = frozenset({"base_url", "concurrency", "timeout"})
_TORCH = frozenset({"device", "precision"})
_LLAMA_CPP = frozenset({"device", "context"})
_USED_BY_PREFIX = {
    "hf": _TORCH,
    "gguf": _LLAMA_CPP,
    "openai": _SERVER,
    "ollama": _SERVER | {"context"},
}
_NEEDS = {
    **dict.fromkeys(_SERVER, "an openai: or ollama: model"),
    "context": "the storyteller, a gguf: or an ollama: model",
    "device": "a model that runs here",
    "precision": "a model that runs in torch",
}


def warn_of_unused(options: Mapping[str, object], reason: str) -> None:
    """Warns of each of `options` that is not `None`. `reason` follows the words "has no effect"."""
    for name, value in options.items():
        if value is not None:
            log.warning("%s has no effect %s. Leave it out.", flag_of(name), reason)


def warn_of_unused_loading(options: LoadOptions, models: Iterable[object]) -> None:
    """Warns of the load options that none of `models` takes. Each is a name, a loaded model, a function or `None`."""
    given = options.engine.model_dump(exclude_unset=True)
    given["device"] = options.device
    given["precision"] = None if options.precision == "fp32" else options.precision
    if all(value is None for value in given.values()):
        return
    used: set[str] = set()
    for model in models:
        used |= _used_by(model)
    for name, value in given.items():
        if name not in used:
            warn_of_unused({name: value}, f"without {_NEEDS[name]}")


def _used_by(model: object) -> frozenset[str]:
    """The load options that a model may take. Where that is not known, all of them."""
    if model is None or callable(model):
        return frozenset()
    if not isinstance(model, str | os.PathLike):
        return frozenset(_NEEDS)
    name = os.fspath(model)
    prefix, colon, _ = name.partition(":")
    if colon and prefix in _USED_BY_PREFIX:
        return _USED_BY_PREFIX[prefix]
    if find_checkpoint(name) is None:
        return frozenset(_NEEDS)
    return _LLAMA_CPP if is_storyteller(name) else _TORCH
