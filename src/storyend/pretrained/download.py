"""Finds a Hugging Face model's files: in a folder, among the downloads, or on the Hub. It imports no torch."""

from __future__ import annotations

import json
import logging
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from storyend.errors import StoryEndError
from storyend.pretrained.hub_errors import HubRefused, HubUnreachable, explained

log = logging.getLogger(__name__)
_Result = TypeVar("_Result")
_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.txt", "*.model", "*.spm", "*.jinja", "model*.safetensors"],
    "ignore_patterns": ["*/*"],
}
_INDEX = "model.safetensors.index.json"
# A tokenizer's vocabulary is all the files of any one of these.
_VOCABULARIES = (("tokenizer.json",), ("vocab.json", "merges.txt"), ("vocab.txt",), ("*.model",), ("*.spm",))


class Size(NamedTuple):
    """In bytes: all of a model's files, and those that have yet to be downloaded."""

    total: int
    missing: int


def find_files(name: str, revision: str | None, *, or_main: bool = False) -> tuple[Path, str | None]:
    """The model's folder and its commit. A user's own folder has no commit.

    Args:
        name: a folder, or a model on the Hub.
        revision: a branch, tag or commit. `None` is the main branch.
        or_main: whether the main branch may stand in for a revision that cannot be had, as on a mirror.
            The caller must then warn of it, as with `substitution_warning`.
    """
    if _is_folder(name):
        folder, commit = Path(name).resolve(), None
    else:
        folder = _first_available(_snapshot, name, revision, or_main=or_main)
        commit = folder.name
    missing = _missing_weights(folder)
    if missing and (folder / _INDEX).exists():
        raise StoryEndError(f"{name} is incomplete: it lacks {missing[0]}. Copy or download all its files again.")
    if missing:
        raise StoryEndError(
            f"{name} has no config.json with model.safetensors, and storyend loads no pickle. "
            "Name another model, or save this one as safetensors with save_pretrained."
        )
    return folder, commit


def download_size(name: str, revision: str | None, *, or_main: bool = False) -> Size:
    """The size of what `find_files` would give. Asks the Hub only if the model is not here yet."""
    if _is_folder(name):
        return _size_on_disk(Path(name))
    return _first_available(_snapshot_size, name, revision, or_main=or_main)


def substitution_warning(name: str, revision: str | None, commit: str | None) -> str | None:
    """The warning to give if `commit`, which `find_files` has just returned, only stands in for `revision`."""
    if not (revision and commit) or _downloaded(name, revision):
        return None
    return (
        f"revision {revision[:12]} of {name} could not be downloaded, so revision {commit[:12]} of its main branch "
        "is used. Results may differ."
    )


def downloads_folder() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def _is_folder(name: str) -> bool:
    return bool(name) and Path(name).is_dir()


def _first_available(
    fetch: Callable[[str, str | None], _Result], name: str, revision: str | None, *, or_main: bool
) -> _Result:
    try:
        return fetch(name, revision)
    except (HubRefused, HubUnreachable) as error:
        # With no network, the main branch is of use only if an earlier run has downloaded it.
        if revision and or_main and (isinstance(error, HubRefused) or _downloaded(name, None)):
            return fetch(name, None)
        raise


def _snapshot(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    from storyend.pretrained.download_bar import watched_bar

    if folder := _downloaded(name, revision):
        return folder
    log.info("downloading %s from Hugging Face; later runs use that copy", name)
    try:
        with nullcontext() if sys.stderr.isatty() else disable_progress_bars():
            folder = Path(snapshot_download(name, revision=revision, tqdm_class=watched_bar(name), **_FILES))
    except Exception as error:
        raise explained(error, name, revision, downloads_folder()) from error
    # When the Hub gives no list of files, the library returns whatever it has cached.
    if not _is_listed(name, folder) and (_missing_weights(folder) or not _has_vocabulary(folder)):
        raise HubUnreachable(
            f"the download of {name} in {folder} is incomplete, and Hugging Face cannot be reached for the rest. "
            "Connect to the network once, and run this again."
        )
    return folder


def _snapshot_size(name: str, revision: str | None) -> Size:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    if folder := _downloaded(name, revision):
        return _size_on_disk(folder)
    try:
        with disable_progress_bars():
            files = snapshot_download(name, revision=revision, dry_run=True, **_FILES)
    except Exception as error:
        raise explained(error, name, revision, downloads_folder()) from error
    return Size(sum(file.file_size for file in files), sum(file.file_size for file in files if file.will_download))


def _size_on_disk(folder: Path) -> Size:
    return Size(sum(file.stat().st_size for file in folder.glob("model*.safetensors")), 0)


def _downloaded(name: str, revision: str | None) -> Path | None:
    """The model's folder in the cache, if it is whole. Another program may have fetched only some of its files."""
    from huggingface_hub import snapshot_download

    with suppress(Exception):  # the download that follows meets the same fault, and explains it
        folder = Path(snapshot_download(name, revision=revision, local_files_only=True, **_FILES))
        has_tokenizer = _has_vocabulary(folder) and (folder / "tokenizer_config.json").exists()
        if not _missing_weights(folder) and (has_tokenizer or _is_listed(name, folder)):
            return folder
    return None


def _is_listed(name: str, snapshot: Path) -> bool:
    """Whether the Hub's list of the snapshot's files is cached. If so, `snapshot_download` checks them against it."""
    from huggingface_hub import get_cached_repo_tree
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    try:
        get_cached_repo_tree(name, revision=snapshot.name)
    except CachedRepoTreeNotFoundError:
        return False
    return True


def _has_vocabulary(folder: Path) -> bool:
    def has(pattern: str) -> bool:
        return any(file.exists() for file in folder.glob(pattern))

    return any(all(map(has, patterns)) for patterns in _VOCABULARIES)


def _missing_weights(folder: Path) -> list[str]:
    """The names of the config and weight files that `folder` lacks."""
    shards = {"model.safetensors"}
    if (folder / _INDEX).exists():
        try:
            shards = set(json.loads((folder / _INDEX).read_bytes())["weight_map"].values())
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise StoryEndError(f"{folder / _INDEX} cannot be read ({error}). Copy or download it again.") from error
    return [name for name in ("config.json", *sorted(shards)) if not (folder / name).exists()]
