"""A run's folder: whether the run may write to it, and the lock that keeps other runs out."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from storyend.errors import StoryEndError
from storyend.storage import checkpoint
from storyend.storage.atomic import PARTIAL, make_folder, write_json
from storyend.training.settings import MAY_RISE
from storyend.training.state import RESUME

PLAN = "run.json"
LOGS = "logs"
FOLDS = "folds"
_LOCK = ".lock"
Plan = Mapping[str, object]


def check_folder(folder: Path, plan: Plan, *, resume: bool) -> None:
    """Raises `StoryEndError` if `claimed_folder` would, but makes nothing. `plan` may be a part of the whole plan."""
    if folder.exists() and not folder.is_dir():
        raise StoryEndError(f"{folder} is a file. Name a new folder with --out.")
    if (folder / _LOCK).exists():
        with _locked(folder):
            pass
    _require_usable(folder, plan, resume=resume)


@contextmanager
def claimed_folder(folder: Path, plan: Plan, *, resume: bool) -> Iterator[None]:
    """Writes `plan` to `folder`, and keeps other runs out until the block ends or the process dies.

    The folder must hold no work, unless `resume` is set and its run has the same plan, or a shorter one.
    """
    make_folder(folder)
    with _locked(folder):
        _require_usable(folder, plan, resume=resume)
        for leftover in folder.rglob(f".*{PARTIAL}"):
            leftover.unlink()
        write_json(folder / PLAN, plan)
        yield


def holds_work(folder: Path) -> bool:
    """Whether there is more in `folder` than a run leaves before its first save."""
    if not folder.exists():
        return False
    names = {path.name for path in folder.iterdir() if not path.name.endswith(PARTIAL)}
    expendable = {_LOCK, PLAN, LOGS, FOLDS} if PLAN in names else {_LOCK}
    return not names <= expendable or any(folder.rglob(RESUME))


def checkpoint_loss(folder: Path) -> float:
    """The validation loss of the checkpoint in `folder`, or infinity if there is none."""
    if not ((folder / checkpoint.CONFIG).exists() and (folder / checkpoint.RECORD).exists()):
        return math.inf
    record = checkpoint.read_json(folder, checkpoint.RECORD)
    return float(record.get("validation", {}).get("loss", math.inf))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise StoryEndError(
            f"another run is training in {folder}. Wait for it to end, or name a new folder with --out."
        ) from error
    except OSError as error:
        raise StoryEndError(f"{folder} cannot be written ({error.strerror}). Name another folder.") from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses this, and removes the file on release
            (folder / _LOCK).unlink()
        lock.release()


def _require_usable(folder: Path, plan: Plan, *, resume: bool) -> None:
    if not holds_work(folder):
        return
    if not (folder / PLAN).exists():
        raise StoryEndError(f"{folder} is not empty, and holds no training run. Name a new folder with --out.")
    change = _first_change(checkpoint.read_json(folder, PLAN), plan)
    if change and resume:
        raise StoryEndError(
            f"the run in {folder} cannot resume: {change}. To train with that change, name a new folder with --out."
        )
    if change:
        raise StoryEndError(f"{folder} is not empty, and holds another run: {change}. Name a new folder with --out.")
    if not resume:
        raise StoryEndError(f"{folder} is not empty. Pass --resume to go on with its run, or name a new folder.")


def _first_change(before: Plan, plan: Plan) -> str | None:
    as_stored = json.loads(json.dumps(plan))  # so that a tuple equals the list that it was stored as
    for key, value in as_stored.items():
        previous = before.get(key, value)
        extends_run = key in MAY_RISE and previous is not None and (value is None or value >= previous)
        if value != previous and not extends_run:
            return f"{key} has changed" if key.endswith("data") else f"{key} was {previous}, and is now {value}"
    return None
