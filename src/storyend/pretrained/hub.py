"""Finds a Hugging Face model, by name or in a folder, and loads it without remote code or pickles."""

from __future__ import annotations

import hashlib
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from storyend.errors import StoryEndError
from storyend.pretrained import PREFIX

log = logging.getLogger(__name__)
_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.txt", "*.model", "*.spm", "*.jinja", "model*.safetensors"],
    "ignore_patterns": ["*/*"],
}


@dataclass(frozen=True)
class Base:
    """A pretrained model's files. One in a user's folder has no revision."""

    name: str
    folder: Path
    revision: str | None

    def config(self) -> Any:
        return self._load("AutoConfig")

    def tokenizer(self) -> Any:
        tokenizer = self._load("AutoTokenizer")
        # Without its files, transformers makes a tokenizer that knows the special tokens alone.
        if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
            raise StoryEndError(f"{self.name} has no tokenizer. Save one beside the weights, with save_pretrained.")
        return _OneAtATime(tokenizer)

    def network(self, kind: str, **options: Any) -> tuple[Any, set[str]]:
        """The frozen network in fp32, and the names of the weights that its files lack."""
        network, info = self._load(kind, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **options)
        return network.eval().requires_grad_(False), set(info["missing_keys"])

    def _load(self, kind: str, **options: Any) -> Any:
        import transformers

        try:
            with _quietly():
                return getattr(transformers, kind).from_pretrained(self.folder, trust_remote_code=False, **options)
        except Exception as error:
            cause = " ".join(str(error).split())[:140]
            if "custom code" in str(error):
                cause = "it needs code of its own, which storyend never runs"
            raise StoryEndError(
                f"{self.name} cannot be loaded ({cause}). Name a whole model of a kind that transformers knows."
            ) from error


class _OneAtATime:
    """A tokenizer keeps each call's options in itself, so two threads must not be in it at once."""

    def __init__(self, tokenizer: Any) -> None:
        self.inner, self._lock = tokenizer, threading.Lock()

    def __len__(self) -> int:
        return len(self.inner)

    def __call__(self, *texts: Any, **options: Any) -> Any:
        return self._locked(self.inner, *texts, **options)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.inner, name)
        return partial(self._locked, found) if callable(found) else found

    def _locked(self, method: Any, *arguments: Any, **options: Any) -> Any:
        with self._lock:
            return method(*arguments, **options)


def find_base(name: str, revision: str | None = None) -> Base:
    """A folder, else what is downloaded already, else the Hub. `revision` is preferred to the newest."""
    name = name.removeprefix(PREFIX)
    require_extra(name)
    if name and Path(name).is_dir():
        base = Base(str(Path(name).resolve()), Path(name).resolve(), None)
    else:
        folder = _downloaded(name, revision) or _download(name, revision)
        base = Base(name, folder, folder.name)
    if not _has_weights(base.folder):
        raise StoryEndError(
            f"{name} has no config.json with model.safetensors, and storyend loads no pickle. "
            "Name another model, or save this one as safetensors with save_pretrained."
        )
    return base


def has_extra() -> bool:
    try:
        return all(map(find_spec, ("transformers", "peft")))
    except ImportError:
        return False


def require_extra(name: str) -> None:
    if not has_extra():
        raise StoryEndError(f'{name} needs the extra `pretrained`. Run: pip install "storyend[pretrained]"')
    # Else transformers asks the Hub to convert a model that has only pickles.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")


def weights_hash(network: torch.nn.Module) -> str:
    """Of the start of every matrix, so that a copy in a folder is known for the same model."""
    digest = hashlib.sha256()
    for name, weight in sorted(network.named_parameters()):
        if weight.ndim > 1 and not weight.requires_grad and "lora_" not in name:
            digest.update(weight.detach().flatten()[:256].cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


def _has_weights(folder: Path) -> bool:
    return (folder / "config.json").exists() and any(folder.glob("model*.safetensors"))


def _downloaded(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import snapshot_download

    with suppress(Exception):
        folder = Path(snapshot_download(name, revision=revision, local_files_only=True, **_FILES))
        return folder if _has_weights(folder) else None
    return None


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    log.info("downloading %s from Hugging Face; later runs use that copy", name)
    try:
        with nullcontext() if sys.stderr.isatty() else disable_progress_bars():
            return Path(snapshot_download(name, revision=revision, **_FILES))
    except Exception as error:
        if revision:
            return _downloaded(name, None) or _download(name, None)
        responses = (getattr(cause, "response", None) for cause in (error, error.__cause__))
        refused = any(getattr(response, "status_code", 0) in (401, 403, 404) for response in responses)
        if refused or isinstance(error, HFValidationError):
            raise StoryEndError(
                f"{name or 'an empty name'} is neither a folder nor a model that Hugging Face will give. "
                "Check its name, as in hf:openai-community/gpt2; for a gated model, run `hf auth login`."
            ) from error
        raise StoryEndError(
            f"{name} is not downloaded, and Hugging Face cannot be reached. Connect to the network once; or run "
            f"`hf download {name} --local-dir DIR` elsewhere, and name that folder with hf:DIR or --base DIR."
        ) from error


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers would report on every load, and new weights would move the caller's seed."""
    from transformers.utils import logging as theirs

    level, bars = theirs.get_verbosity(), theirs.is_progress_bar_enabled()
    theirs.set_verbosity_error()
    theirs.disable_progress_bar()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        theirs.set_verbosity(level)
        if bars:
            theirs.enable_progress_bar()
