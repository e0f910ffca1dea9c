"""What the public functions share. Nothing here imports torch."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol, TypeVar

from storyend.errors import StoryEndError
from storyend.files.options import ReadOptions
from storyend.options import EngineOptions
from storyend.sources.base import LoadOptions
from storyend.storage.opening import FileName

Item = TypeVar("Item")
OnStep = Callable[[int, int], None]
Names = str | Iterable[str]

DEFAULT_WRITER = "mgcn-dp"
DEFAULT_JUDGE = "logic"


class TorchDevice(Protocol):
    """A `torch.device`."""

    @property
    def type(self) -> str: ...


Device = str | TorchDevice


def device_name(device: Device | None) -> str | None:
    if device is None or isinstance(device, str):
        return device
    if not isinstance(getattr(device, "type", None), str):
        raise StoryEndError(f"device cannot be {device!r}. Give a torch.device, or a name such as cpu or cuda:0.")
    return str(device) if device.type == "cuda" else device.type


def no_progress(done: int, total: int) -> None:
    """The default for `on_step(done, total)`."""


def listed(values: Any) -> list[Any]:
    """For an option that a command takes more than once: one value, or several."""
    if values is None:
        return []
    if isinstance(values, str | os.PathLike) or not isinstance(values, Iterable):
        return [values]
    return list(values)


def split_options(options: Mapping[str, object]) -> tuple[ReadOptions, dict[str, Any]]:
    """The options for reading a file, and the rest. `None` stands for the default."""
    rest = {key: value for key, value in options.items() if value is not None}
    reading = {key: rest.pop(key) for key in ReadOptions.names() if key in rest}
    return ReadOptions.of(reading), rest


def load_options(
    device: Device | None,
    precision: str,
    plugin: Names,
    base: FileName | None = None,
    engine: Mapping[str, object] | None = None,
) -> LoadOptions:
    base_name = None if base is None else os.fspath(base)
    plugins = frozenset(listed(plugin))
    return LoadOptions(device_name(device), precision, plugins, base_name, EngineOptions.given(engine or {}))


def split_engine_options(options: Mapping[str, object]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options for engines, and the rest."""
    rest = dict(options)
    engine = {key: rest.pop(key) for key in EngineOptions.names() if key in rest}
    return engine, rest


def counted(items: Iterable[Item], total: int, on_step: OnStep) -> Iterator[Item]:
    for done, item in enumerate(items, start=1):
        on_step(done, total)
        yield item
