"""Training."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from storyend.api.common import Names, OnStep, listed, no_progress, split_options
from storyend.errors import StoryEndError
from storyend.records import Trained
from storyend.storage.opening import FileName, read_toml


def train(
    architecture: str,
    train: FileName | Iterable[FileName],
    *,
    out: FileName,
    validation: FileName | None = None,
    from_: FileName | None = None,
    config: FileName | None = None,
    set: Mapping[str, Any] | None = None,
    resume: bool = False,
    device: str | None = None,
    precision: str = "auto",
    plugin: Names = (),
    on_step: OnStep = no_progress,
    **options: Any,
) -> Trained:
    """Trains an architecture, or with `from_` fine-tunes a model, and leaves a checkpoint in `out`.

    `options` are those for reading files, and any setting, as in `epochs=3`. They and `set` override `config`.
    """
    from storyend.nn.hardware import Hardware
    from storyend.training.run import Run

    read_options, settings = split_options(options)
    if not (files := listed(train)):
        raise StoryEndError("there is nothing to train on. Pass --train FILE.")
    if not isinstance(set or {}, Mapping):
        raise StoryEndError("set must be a mapping. Give it as {'epochs': 3}.")
    return Run(
        architecture,
        files,
        validation,
        out,
        base=settings.pop("from", from_),
        settings={**(read_toml(config) if config else {}), **(set or {}), **settings},
        options=read_options,
        hardware=Hardware.of(device, precision),
        plugins=listed(plugin),
        resume=resume,
        on_step=on_step,
    )()
