"""Files that appear whole or not at all."""

from __future__ import annotations

import hashlib
import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from storyend.errors import StoryEndError
from storyend.storage.opening import STDIN, FileName

PARTIAL = ".partial"
_MOST_LINKS = 40


@contextmanager
def replacing(target: FileName, *, inputs: Iterable[FileName] = (), keep_if_held: bool = False) -> Iterator[Path]:
    """Yields a path to write, which takes the target's place if the block ends well.

    Entering checks that the target can be written, so enter before the slow work.

    Args:
        target: The file to replace.
        inputs: Files that the target must not be.
        keep_if_held: Whether to save the finished file under a free name, if another program holds the target by then.
    """
    if is_device(target):
        yield Path(target)
        return
    refuse_input(target, inputs)
    path = replaceable_path(target)
    draft = path.with_name(f".{name_digest(path)}-{secrets.token_hex(6)}{PARTIAL}")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise cannot_write(target, error) from error
    mode = (path if path.exists() else draft).stat().st_mode
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.chmod(mode)
        try:
            draft.replace(path)
        except OSError as error:
            if not keep_if_held:
                raise
            kept = draft.rename(_free_path(path))
            raise StoryEndError(
                f"{target} cannot be replaced ({error.strerror}), so the results are in {kept}. "
                "If it is open in a program such as Excel, close it."
            ) from error
    finally:
        draft.unlink(missing_ok=True)


def replaceable_path(target: FileName) -> Path:
    """The target's real path, once it is known to be a file that can be replaced, or to be free."""
    name = os.fspath(target)
    if os.path.basename(name) in ("", os.curdir, os.pardir) or os.path.isdir(name):
        raise StoryEndError(f"{name or 'the output'} names a folder, not a file that can be replaced. Name a file.")
    path = Path(os.path.realpath(name))
    if not os.path.exists(path):
        return path
    if not (path.is_file() and os.access(path, os.W_OK)):
        raise StoryEndError(f"{target} is not a file that can be replaced. Name another output.")
    try:
        path.open("rb+").close()  # Windows refuses this while Excel has the file open
    except OSError as error:
        raise StoryEndError(
            f"{target} cannot be replaced ({error.strerror}). "
            "If it is open in a program such as Excel, close it. Or name another output."
        ) from error
    return path


def cannot_write(target: FileName, error: OSError) -> StoryEndError:
    return StoryEndError(
        f"{target} cannot be written ({error.strerror}). Name a file in a folder that you can write to."
    )


def refuse_input(target: FileName, inputs: Iterable[FileName]) -> None:
    if not os.path.isfile(target):
        return
    for name in inputs:
        if name != STDIN and os.path.exists(name) and os.path.samefile(target, name):
            raise StoryEndError(f"{target} is also an input, and would be lost. Name another output.")


def is_device(target: FileName) -> bool:
    """Whether the target is a terminal, a pipe or the like, which is written to rather than replaced."""
    return os.path.exists(target) and (Path(target).is_char_device() or Path(target).is_fifo())


def open_descriptor(target: FileName) -> int | None:
    """The descriptor that a name such as `/dev/stdout` or `/dev/fd/3` stands for, if it is one of those."""
    descriptors = os.path.realpath("/dev/fd")
    path = Path(target)
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == descriptors and os.path.exists(path):
            return int(path.name)
        if not os.path.islink(path):
            break
        path = path.parent / path.readlink()
    return None


def remove_drafts(target: FileName) -> None:
    """Removes the target's drafts that killed processes left. No running process may be writing the target."""
    path = Path(os.path.realpath(target))
    for draft in path.parent.glob(f".{name_digest(path)}-*{PARTIAL}"):
        with suppress(OSError):
            draft.unlink()


def name_digest(path: Path) -> str:
    """Stands for a file's name in a longer one, which the name itself might not fit."""
    return hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]


def _free_path(path: Path) -> Path:
    """`endings-2.xlsx` for `endings.xlsx`, or the next number that is not taken."""
    stem, dot, extensions = path.name.partition(".")
    number = 2
    while (candidate := path.with_name(f"{stem}-{number}{dot}{extensions}")).exists():
        number += 1
    return candidate


def write_json(target: Path, value: Any) -> None:
    with replacing(target) as draft:
        draft.write_bytes(json.dumps(value, ensure_ascii=False, indent=1).encode() + b"\n")


def make_folder(name: FileName) -> Path:
    try:
        Path(name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoryEndError(f"the folder {name} cannot be made ({error.strerror}). Name another one.") from error
    return Path(name)
