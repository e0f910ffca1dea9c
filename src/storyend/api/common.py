"""What the public functions share. Nothing here imports torch until a model is wanted."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from storyend.files.options import ReadOptions
from storyend.inference.presets import find
from storyend.pretrained import PREFIX
from storyend.storage.opening import FileName

if TYPE_CHECKING:
    from storyend.inference.loading import Loaded

Item = TypeVar("Item")
OnStep = Callable[[int, int], None]
Names = str | Iterable[str]

DEFAULT_WRITER = "mgcn-dp"
DEFAULT_JUDGE = "logic"


def no_progress(done: int, total: int) -> None:
    """The default for `on_step(done, total)`."""


def listed(values: Any) -> list[Any]:
    """For an option that a command takes more than once: one name, or several."""
    if values is None:
        return []
    return [values] if isinstance(values, str | os.PathLike) or not isinstance(values, Iterable) else list(values)


def split_options(options: Mapping[str, Any]) -> tuple[ReadOptions, dict[str, Any]]:
    """The options for reading a file, and the rest. `None` stands for the default."""
    given = {key: value for key, value in options.items() if value is not None}
    reading = {key: given.pop(key) for key in ReadOptions.names() if key in given}
    return ReadOptions.of(reading), given


def loaded(model: Any, device: str | None, precision: str, plugin: Names, base: FileName | None = None) -> Loaded:
    """Takes a name, a folder, or a `Writer` or `Judge` that is loaded already."""
    from storyend.inference.loading import load_shared
    from storyend.nn.hardware import Hardware

    return getattr(model, "loaded", None) or load_shared(model, Hardware.of(device, precision), listed(plugin), base)


def model_files(*models: Any) -> list[FileName]:
    """The files of these models, which an output must not replace."""
    folders = [find(os.fspath(model).removeprefix(PREFIX)) for model in models if isinstance(model, str | os.PathLike)]
    return [path for folder in folders if folder for path in folder.iterdir()]


def counted(items: Iterable[Item], total: int, on_step: OnStep) -> Iterator[Item]:
    for done, item in enumerate(items, start=1):
        on_step(done, total)
        yield item
