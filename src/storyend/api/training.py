"""Training."""

from __future__ import annotations

from collections.abc import Mapping

from storyend.api.common import Device, Names, OnStep, device_name, listed, no_progress, split_options
from storyend.errors import StoryEndError
from storyend.files.memory import Data, as_file, as_files
from storyend.records import Trained
from storyend.storage.opening import FileName, read_toml


def train(
    architecture: str,
    train: Data,
    *,
    out: FileName,
    validation: Data | None = None,
    from_: FileName | None = None,
    config: FileName | None = None,
    set: Mapping[str, object] | None = None,
    resume: bool = False,
    device: Device | None = None,
    precision: str = "auto",
    plugin: Names = (),
    on_step: OnStep = no_progress,
    **options: object,
) -> Trained:
    """Trains an architecture, or fine-tunes a model, and saves a checkpoint.

    Args:
        architecture: One of `list_models`, or `module:Class` for your own.
        train: The file or files to train on, or a DataFrame, a dataset or a list of stories.
        out: A new folder for the checkpoint.
        validation: A file to validate on. By default, a part of `train` is held out.
        from_: A model to fine-tune.
        config: A TOML file of settings.
        set: Settings, which override those of `config`.
        resume: Whether to continue the run in `out`.
        device, plugin: As for `load_writer`.
        precision: As for `load_writer`, or `int8`, which trains an adapter faster on an x86 CPU.
        on_step: Called as `on_step(done, total)` after each step.
        **options: How to read the files, and any setting, as in `epochs=3`. Each architecture has settings of its
            own, so these are checked when the call runs, and not by a type checker.
    """
    from storyend.nn.hardware import Hardware
    from storyend.training.run import Run

    read_options, settings = split_options(options)
    if not (files := as_files(train)):
        raise StoryEndError("there is nothing to train on. Pass --train FILE.")
    if not isinstance(set or {}, Mapping):
        raise StoryEndError("set must be a mapping. Give it as {'epochs': 3}.")
    return Run(
        architecture,
        files,
        None if validation is None else as_file(validation, "the validation data"),
        out,
        base=settings.pop("from", from_),
        settings={**(read_toml(config) if config else {}), **(set or {}), **settings},
        options=read_options,
        hardware=Hardware.for_training(device_name(device), precision),
        plugins=listed(plugin),
        resume=resume,
        on_step=on_step,
    )()
