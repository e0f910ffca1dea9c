"""The cache of base models and adapters that have been converted for llama.cpp."""

from __future__ import annotations

import hashlib
import json
import logging
import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from tqdm import tqdm

from storyend.errors import StoryEndError
from storyend.pretrained.download import download_size, downloads_folder, find_files, substitution_warning
from storyend.progress import Step, current_watcher
from storyend.storage import checkpoint
from storyend.storage.arrays import stored_arrays
from storyend.storage.atomic import write_json
from storyend.storage.cache import cache_folder

log = logging.getLogger(__name__)
_FORMAT = 1  # raise it when a change of the conversion outdates the cached files
_QUANTIZED_SHARE = 0.54  # of the download: Q8_0 has 8.5 bits a weight, and the download 16
_DISK_MARGIN = 1.02
_WARNING = ".warning.json"  # beside a GGUF file: says if it was converted from another revision than was asked for


def quantized_base(name: str, revision: str | None) -> Path:
    """The base model's GGUF file. The first call downloads and converts it, and later ones need only that file."""
    label = re.sub(r"[^\w.-]", "-", Path(name).name)
    target = _folder() / f"{label}-{_digest(_identity(name, revision))}.q8_0.gguf"
    _made_once(target, lambda draft: _convert(name, revision, draft, target))
    warning_file = target.with_suffix(_WARNING)
    if warning_file.exists() and (warning := json.loads(warning_file.read_bytes())):
        log.warning("%s To try again, delete %s.", warning, target)
    return target


def converted_adapter(folder: Path, base_file: Path) -> Path:
    """The GGUF file of the adapter in a checkpoint folder, for the base model that `quantized_base` gave."""
    with checkpoint.reading(folder, checkpoint.WEIGHTS):
        arrays = stored_arrays(folder / checkpoint.WEIGHTS)
    target = _folder() / f"adapter-{_digest([checkpoint.file_hash(folder / checkpoint.WEIGHTS), base_file.name])}.gguf"

    def convert(draft: Path) -> None:
        from storyend.engines.gguf_writing import write_adapter

        config = json.loads(base_file.with_suffix(".json").read_bytes())
        try:
            write_adapter(arrays, config, draft)
        except ValueError as error:
            raise StoryEndError(f"the adapter in {folder} does not fit this base model. Leave --base out.") from error

    return _made_once(target, convert)


def _folder() -> Path:
    return cache_folder() / "gguf"


def _identity(name: str, revision: str | None) -> list[object]:
    if not Path(name).is_dir():
        return [name, revision]
    files = sorted(path for path in Path(name).resolve().iterdir() if path.is_file())
    return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]


def _digest(parts: list[object]) -> str:
    return hashlib.sha256(json.dumps([_FORMAT, *parts]).encode()).hexdigest()[:12]


def _made_once(target: Path, make: Callable[[Path], None]) -> Path:
    """The file appears whole or not at all. A second process waits for the first to finish it."""
    if target.exists():
        return target
    draft = target.with_suffix(".partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if target.exists():
                return target
            try:
                draft.unlink(missing_ok=True)
                make(draft)
                with draft.open("rb+") as written:
                    os.fsync(written.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise StoryEndError(
            f"the cache {target.parent} cannot be written ({error.strerror or error}). "
            "Free some space there, or set STORYEND_CACHE to another folder."
        ) from error
    return target


def _convert(name: str, revision: str | None, draft: Path, target: Path) -> None:
    from storyend.engines.gguf_writing import ModelFiles

    size = download_size(name, revision, or_main=True)
    quantized_bytes = int(size.total * _QUANTIZED_SHARE)
    if size.missing:
        log.info("the first use downloads %s (%s) to %s", name, _gigabytes(size.missing), downloads_folder())
    log.info("%s is converted once, to a file of about %s in %s", name, _gigabytes(quantized_bytes), target.parent)
    _require_space([(target.parent, quantized_bytes), (downloads_folder(), size.missing)])

    folder, commit = find_files(name, revision, or_main=True)
    with tqdm(desc="converting", unit=" tensors", leave=False, disable=not sys.stderr.isatty()) as bar:

        def on_step(done: int, total: int) -> None:
            bar.total = total
            bar.update()
            current_watcher()(Step("convert", name, done, total))

        try:
            model = ModelFiles(name, folder)
            model.write(draft, on_step)
        except (ValueError, KeyError, FileNotFoundError) as error:
            raise StoryEndError(
                f"the files of {name} in {folder} cannot be converted ({error!r:.120}). Fetch them again."
            ) from error
    write_json(target.with_suffix(".json"), model.config)  # an adapter's conversion needs the sizes
    write_json(target.with_suffix(_WARNING), substitution_warning(name, revision, commit))


def _require_space(needs: list[tuple[Path, int]]) -> None:
    """Folders that share a disk need the sum of their sizes."""
    needed: dict[int, int] = {}
    for folder, size in needs:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        disk = existing.stat().st_dev
        needed[disk] = needed.get(disk, 0) + size
        free = shutil.disk_usage(existing).free
        if size and free < _DISK_MARGIN * needed[disk]:
            raise StoryEndError(
                f"the disk of {folder} has {_gigabytes(free)} free, and {_gigabytes(needed[disk])} are needed. "
                "Free some space, or set STORYEND_CACHE and HF_HOME to folders on another disk."
            )


def _gigabytes(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e8 else f"{size / 1e6:.1f} MB"
