"""Reads a safetensors file into NumPy, a few rows at a time.

The `safetensors` package needs torch for bf16, and maps the whole file, which then counts as the process's memory.
"""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
_STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


@dataclass(frozen=True)
class StoredArray:
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def read(self) -> Floats:
        return next(self.chunks(self.shape[0]))

    def chunks(self, rows: int) -> Iterator[Floats]:
        """The array in fp32, `rows` at a time."""
        for stored in self.stored_chunks(rows):
            if self.dtype == "BF16":  # the upper half of an fp32
                yield (stored.astype(np.uint32) << 16).view(np.float32)
            else:
                yield stored.astype(np.float32)

    def stored_chunks(self, rows: int) -> Iterator[NDArray[np.generic]]:
        with self.file.open("rb") as stream:
            stream.seek(self.offset)
            for first in range(0, self.shape[0], rows):
                shape = (min(rows, self.shape[0] - first), *self.shape[1:])
                yield np.fromfile(stream, _STORED_AS[self.dtype], math.prod(shape)).reshape(shape)


def stored_arrays(file: Path) -> dict[str, StoredArray]:
    """Each array's place in the file. If storyend wrote the file, its checksum is checked."""
    with file.open("rb") as stream:
        header_bytes = int.from_bytes(stream.read(8), "little")
        header = json.loads(stream.read(min(header_bytes, file.stat().st_size)))
    metadata = header.pop("__metadata__", None) or {}
    arrays = {}
    for name, entry in header.items():
        arrays[name] = StoredArray(
            file, 8 + header_bytes + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"])
        )
    if "storyend" in metadata:
        digest = hashlib.sha256()
        for _, array in sorted(arrays.items()):
            digest.update(next(array.stored_chunks(array.shape[0])).tobytes())
        if digest.hexdigest() != json.loads(metadata["storyend"])["sha256"]:
            raise ValueError("its checksum is wrong")
    return arrays
