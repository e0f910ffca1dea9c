"""Loads a Hugging Face model without remote code, Hub kernels or pickles."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from storyend.errors import StoryEndError
from storyend.pretrained import PREFIX
from storyend.pretrained.download import find_files
from storyend.pretrained.extra import require_extra
from storyend.pretrained.kernels import no_hub_kernels, torch_only_options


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

    def network(self, kind: str, *, as_stored: bool = False, **options: Any) -> tuple[Any, set[str]]:
        """The frozen network, in fp32 unless `as_stored`, and the names of the weights that its files lack."""
        options |= torch_only_options(self.config())
        dtype = "auto" if as_stored else torch.float32
        network, info = self._load(kind, use_safetensors=True, dtype=dtype, output_loading_info=True, **options)
        return network.eval().requires_grad_(False), set(info["missing_keys"])

    def _load(self, kind: str, **options: Any) -> Any:
        import transformers

        try:
            with no_hub_kernels(), _quietly():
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


def find_base(name: str, revision: str | None = None, *, or_main: bool = False) -> Base:
    """A folder, else what is downloaded already, else the Hub. The arguments are those of `find_files`."""
    name = name.removeprefix(PREFIX)
    require_extra(name)
    folder, revision = find_files(name, revision, or_main=or_main)
    return Base(name if revision else str(folder), folder, revision)


def weights_hash(network: torch.nn.Module) -> str:
    """Of the start of every matrix, so that a copy in a folder is known for the same model."""
    digest = hashlib.sha256()
    for name, weight in sorted(network.named_parameters()):
        if weight.ndim > 1 and not weight.requires_grad and "lora_" not in name:
            digest.update(weight.detach().flatten()[:256].float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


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
