"""Files that appear whole or not at all."""

from __future__ import annotations

import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from storyend.errors import StoryEndError
from storyend.storage.opening import STDIN, FileName

PARTIAL = ".partial"


@contextmanager
def replacing(target: FileName, *, inputs: Iterable[FileName] = ()) -> Iterator[Path]:
    """Yields a path to write, which takes the target's place if the block ends well.

    Entering checks that the target can be written, so enter before the slow work.
    """
    if Path(target).is_char_device() or Path(target).is_fifo():
        yield Path(target)
        return
    path = Path(os.path.realpath(target))
    _refuse_input(target, path, inputs)
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise StoryEndError(f"{target} is not a file that can be replaced. Name another output.")
    draft = path.with_name(f".{secrets.token_hex(6)}{PARTIAL}")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise StoryEndError(
            f"{target} cannot be written ({error.strerror}). Name a file in a folder that you can write to."
        ) from error
    mode = (path if path.exists() else draft).stat().st_mode
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _refuse_input(target: FileName, path: Path, inputs: Iterable[FileName]) -> None:
    for name in inputs:
        if name != STDIN and path.exists() and os.path.exists(name) and path.samefile(name):
            raise StoryEndError(f"{target} is also an input, and would be lost. Name another output.")


def write_json(target: Path, value: Any) -> None:
    with replacing(target) as draft:
        draft.write_bytes(json.dumps(value, ensure_ascii=False, indent=1).encode() + b"\n")


def make_folder(name: FileName) -> Path:
    try:
        Path(name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoryEndError(f"the folder {name} cannot be made ({error.strerror}). Name another one.") from error
    return Path(name)
