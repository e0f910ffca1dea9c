"""Finds a Hugging Face model's files: in a folder, among the downloads, or on the Hub. It imports no torch."""

from __future__ import annotations

import json
import logging
import sys
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

from storyend.errors import StoryEndError

log = logging.getLogger(__name__)
_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.txt", "*.model", "*.spm", "*.jinja", "model*.safetensors"],
    "ignore_patterns": ["*/*"],
}


class Size(NamedTuple):
    """In bytes: all of a model's files, and those that have yet to be downloaded."""

    total: int
    missing: int


def find_files(name: str, revision: str | None) -> tuple[Path, str | None]:
    """The model's folder and its revision. A user's own folder has no revision."""
    if name and Path(name).is_dir():
        folder, revision = Path(name).resolve(), None
    else:
        folder = _downloaded(name, revision) or _download(name, revision)
        revision = folder.name
    if not _has_weights(folder):
        raise StoryEndError(
            f"{name} has no config.json with model.safetensors, and storyend loads no pickle. "
            "Name another model, or save this one as safetensors with save_pretrained."
        )
    return folder, revision


def download_size(name: str, revision: str | None) -> Size:
    """Asks the Hub only if the model is not here yet."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    folder = Path(name) if name and Path(name).is_dir() else _downloaded(name, revision)
    if folder is not None:
        return Size(sum(file.stat().st_size for file in folder.glob("model*.safetensors")), 0)
    try:
        with disable_progress_bars():
            files = snapshot_download(name, revision=revision, dry_run=True, **_FILES)
    except Exception as error:
        raise _failure(name, error) from error
    return Size(sum(file.file_size for file in files), sum(file.file_size for file in files if file.will_download))


def downloads_folder() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def _has_weights(folder: Path) -> bool:
    """An interrupted download may have only some of a large model's files."""
    index = folder / "model.safetensors.index.json"
    shards = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else {"model.safetensors"}
    return all((folder / name).exists() for name in ("config.json", *shards))


def _downloaded(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import snapshot_download

    with suppress(Exception):
        folder = Path(snapshot_download(name, revision=revision, local_files_only=True, **_FILES))
        return folder if _has_weights(folder) else None
    return None


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    log.info("downloading %s from Hugging Face; later runs use that copy", name)
    try:
        with nullcontext() if sys.stderr.isatty() else disable_progress_bars():
            return Path(snapshot_download(name, revision=revision, **_FILES))
    except Exception as error:
        if revision:
            return _downloaded(name, None) or _download(name, None)
        raise _failure(name, error) from error


def _failure(name: str, error: Exception) -> StoryEndError:
    from huggingface_hub.errors import HFValidationError

    responses = (getattr(cause, "response", None) for cause in (error, error.__cause__))
    refused = any(getattr(response, "status_code", 0) in (401, 403, 404) for response in responses)
    if refused or isinstance(error, HFValidationError):
        return StoryEndError(
            f"{name or 'an empty name'} is neither a folder nor a model that Hugging Face will give. "
            "Check its name, as in hf:openai-community/gpt2; for a gated model, run `hf auth login`."
        )
    return StoryEndError(
        f"{name} is not downloaded, and Hugging Face cannot be reached. Connect to the network once; or run "
        f"`hf download {name} --local-dir DIR` elsewhere, and name that folder with hf:DIR or --base DIR."
    )
