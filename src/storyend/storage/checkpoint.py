"""The checkpoint folder: JSON and safetensors, and never a pickle."""

from __future__ import annotations

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from storyend.errors import StoryEndError
from storyend.storage.atomic import replacing, write_json

if TYPE_CHECKING:
    from torch import Tensor

FORMAT = 1
CONFIG = "config.json"
VOCABULARY = "vocabulary.json"
WEIGHTS = "model.safetensors"
RECORD = "record.json"
SEEN = "seen.bin"
PROMPT = "prompt.txt"

BUNDLED = Path(__file__).parent.parent / "bundled"


@dataclass(frozen=True)
class Manifest:
    architecture: str
    config: dict[str, Any]


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob(f"*/{CONFIG}"))


def find(name: str) -> Path | None:
    """The folder of a bundled model or of a checkpoint. `./logic` is a folder; `logic` is bundled."""
    if name in bundled_names():
        return BUNDLED / name
    return Path(name) if name and Path(name).is_dir() else None


@contextmanager
def reading(folder: Path, part: str) -> Iterator[None]:
    """Turns whatever a damaged file makes a library raise into an error that names the file."""
    try:
        yield
    except Exception as error:
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise StoryEndError(
            f"the checkpoint {folder} is damaged: {part} cannot be read ({cause}). Copy it again, or train it again."
        ) from error


def read_json(folder: Path, part: str) -> Any:
    with reading(folder, part):
        return json.loads((folder / part).read_bytes())


def read_seen(folder: Path, key_bytes: int) -> set[bytes]:
    """The keys of the records that the model was trained on."""
    with reading(folder, SEEN):
        keys = (folder / SEEN).read_bytes()
    return {keys[start : start + key_bytes] for start in range(0, len(keys), key_bytes)}


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_json(folder / CONFIG, {"format": FORMAT, **vars(manifest)})


def read_manifest(folder: Path) -> Manifest:
    if not (folder / CONFIG).exists():
        raise StoryEndError(
            f"{folder} has no {CONFIG}, so it is no checkpoint. "
            "Name a folder that `storyend train` wrote, or finish its run with --resume."
        )
    stored = read_json(folder, CONFIG)
    with reading(folder, CONFIG):
        newer = stored["format"] > FORMAT
    if newer:
        raise StoryEndError(
            f"the checkpoint {folder} has format {stored['format']}, and this storyend reads "
            f"up to {FORMAT}. Upgrade storyend."
        )
    with reading(folder, CONFIG):
        return Manifest(str(stored["architecture"]), dict(stored["config"]))


def write_tensors(path: Path, tensors: Mapping[str, Tensor], notes: Any = None) -> None:
    """Stores CPU copies, with JSON `notes` and a checksum inside the one file."""
    from safetensors.torch import save_file

    copies = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    header = json.dumps({"sha256": _checksum(copies), "notes": notes})
    with replacing(path) as draft:
        save_file(copies, draft, metadata={"storyend": header})


def read_tensors(path: Path) -> tuple[dict[str, Tensor], Any]:
    from safetensors import safe_open

    with reading(path.parent, path.name), safe_open(path, framework="pt") as stored:
        names = stored.keys()
        tensors = {name: stored.get_tensor(name) for name in names}
        # Weights that another program saved have no checksum, and are taken as they are.
        header = json.loads((stored.metadata() or {}).get("storyend", "{}"))
        if header and header["sha256"] != _checksum(tensors):
            raise ValueError("its checksum is wrong")
    return tensors, header.get("notes")


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    import torch

    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def copy_folder(source: Path, target: Path) -> None:
    """Replaces each file atomically, so that a kill does not damage a copy that is already there."""

    def copy_file(source_file: str, target_file: str) -> None:
        with replacing(target_file) as draft:
            shutil.copyfile(source_file, draft)

    shutil.copytree(source, target, dirs_exist_ok=True, copy_function=copy_file)


def folder_hash(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()):
        digest.update(name.encode() + (folder / name).read_bytes())
    return digest.hexdigest()[:16]


def file_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
