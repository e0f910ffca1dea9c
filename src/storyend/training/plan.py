"""Resolves a run's settings, and checks that it may write to its folder."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from storyend.errors import StoryEndError
from storyend.models.base import Model
from storyend.settings import Settings, refuse_unknown
from storyend.storage import checkpoint
from storyend.storage.atomic import PARTIAL, make_folder, write_json
from storyend.storage.opening import FileName
from storyend.training.settings import MAY_RISE, Training

PLAN = "run.json"


def split_settings(
    architecture: type[Model], values: Mapping[str, Any], inherited: Mapping[str, Any]
) -> tuple[Settings, Training]:
    """Splits the user's `values` into the config of `architecture` and the training settings.

    `inherited` is the config of the model that is being fine-tuned, if any. `values` override it.
    """
    config_keys = architecture.Config.names()
    refuse_unknown(values, [*config_keys, *Training.names()])
    config_values = dict(inherited)
    training_values = dict(architecture.training_defaults)
    for key, value in values.items():
        plain_value = os.fspath(value) if isinstance(value, Path) else value
        if key in config_keys:
            config_values[key] = plain_value
        else:
            training_values[key] = plain_value
    return architecture.Config.of(config_values), Training.of(training_values)


def check_folder(out: FileName, *, resume: bool) -> None:
    """Raises `StoryEndError` unless `out` is new or empty, or holds a run and `resume` is set."""
    folder = Path(out)
    if folder.exists() and not folder.is_dir():
        raise StoryEndError(f"{out} is a file. Name a new folder with --out.")
    if not folder.exists() or all(path.name.endswith(PARTIAL) for path in folder.iterdir()):
        return
    if not (folder / PLAN).exists():
        raise StoryEndError(f"{out} is not empty, and holds no training run. Name a new folder with --out.")
    if not resume:
        raise StoryEndError(f"{out} is not empty. Pass --resume to go on with its run, or name a new folder.")


def claim_folder(out: FileName, plan: Mapping[str, Any]) -> Path:
    """Writes `plan` to the folder `out`. It must match any earlier plan there, except that the run may be longer."""
    folder = make_folder(out)
    if (folder / PLAN).exists():
        as_stored = json.loads(json.dumps(plan))  # so that a tuple equals the list that it was stored as
        _require_same(folder, checkpoint.read_json(folder, PLAN), as_stored)
    for leftover in folder.glob(f".*{PARTIAL}"):
        leftover.unlink()
    write_json(folder / PLAN, plan)
    return folder


def _require_same(folder: Path, before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    remedy = "Resume with what it had, or train anew in another folder."
    for key, value in now.items():
        previous = before.get(key, value)
        extends_run = key in MAY_RISE and previous is not None and (value is None or value >= previous)
        if value != previous and not extends_run:
            change = "has changed" if key.endswith("data") else f"was {previous}, and is now {value}"
            raise StoryEndError(f"the run in {folder} cannot resume: {key} {change}. {remedy}")
