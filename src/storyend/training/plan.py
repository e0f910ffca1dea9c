"""Settles what a run is to do, and guards the folder that it writes to."""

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
    """The user's one list of settings, as the model's config and the run's settings."""
    fields = architecture.Config.names()
    refuse_unknown(values, [*fields, *Training.names()])
    plain = {key: os.fspath(value) if isinstance(value, Path) else value for key, value in values.items()}
    config = architecture.Config.of({**inherited, **{key: plain[key] for key in plain if key in fields}})
    run = {key: plain[key] for key in plain if key not in fields}
    return config, Training.of({**architecture.training_defaults, **run})


def check_folder(out: FileName, *, resume: bool) -> None:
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
    """Records the plan. A folder's earlier plan must be the same, but for a longer run."""
    folder = make_folder(out)
    if (folder / PLAN).exists():
        _require_same(folder, checkpoint.read_json(folder, PLAN), json.loads(json.dumps(plan)))
    for leftover in folder.glob(f".*{PARTIAL}"):
        leftover.unlink()
    write_json(folder / PLAN, plan)
    return folder


def _require_same(folder: Path, before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    remedy = "Resume with what it had, or train anew in another folder."
    for key, value in now.items():
        was = before.get(key, value)
        rises = key in MAY_RISE and was is not None and (value is None or value >= was)
        if value != was and not rises:
            change = "has changed" if key.endswith("data") else f"was {was}, and is now {value}"
            raise StoryEndError(f"the run in {folder} cannot resume: {key} {change}. {remedy}")
