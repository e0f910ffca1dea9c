"""Where a model runs, and in what precision."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

import torch

from storyend.errors import StoryEndError, require_one_of
from storyend.nn import int8

PRECISIONS = ("auto", "fp32", "bf16")
_MPS_LOCK = threading.RLock()


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str

    @classmethod
    def of(cls, device: str | torch.device | None = None, precision: str = "fp32") -> Hardware:
        """The named device, or by default the best available. Precision `auto` is bf16 where that is fast."""
        require_one_of("--precision", precision, PRECISIONS)
        chosen = _device(str(device or "auto"))
        if precision == "auto":
            precision = "bf16" if _has_fast_bf16(chosen) else "fp32"
        return cls(chosen, precision)

    @classmethod
    def for_training(cls, device: str | torch.device | None, precision: str) -> Hardware:
        """As `of`, with the further precision `int8`, in which a frozen pretrained network multiplies."""
        require_one_of("--precision", precision, (*PRECISIONS, "int8"))
        if precision != "int8":
            return cls.of(device, precision)
        chosen = _device(str(device or "auto"))
        if chosen.type != "cpu" or not int8.is_supported():
            raise StoryEndError("--precision int8 needs --device cpu, and an x86 CPU with AVX2. Leave --precision out.")
        return cls(chosen, precision)

    def autocast(self) -> AbstractContextManager[object]:
        if self.precision != "bf16":
            return nullcontext()
        return torch.autocast(self.device.type, torch.bfloat16)

    def exclusive(self) -> AbstractContextManager[object]:
        """Keeps other threads off the device if it is MPS, which crashes when two use it at once."""
        return _MPS_LOCK if self.device.type == "mps" else nullcontext()

    @contextmanager
    def inference(self) -> Iterator[None]:
        """The context in which a model is run, from any thread."""
        with self.exclusive(), torch.inference_mode(), self.autocast():
            yield


def cpu_name() -> str:
    """The model of this machine's CPU, for the record of a run."""
    return str(torch.cpu.get_capabilities().get("cpu_name"))


def _device(name: str) -> torch.device:
    if name in ("cpu:0", "mps:0"):  # as a tensor's device may be spelt
        name = name.removesuffix(":0")
    available = []  # best first
    if torch.cuda.is_available():  # `device_count` also counts cards whose driver torch cannot use
        available.append("cuda")
        available += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if torch.backends.mps.is_available():
        available.append("mps")
    available.append("cpu")

    if name == "auto":
        return torch.device(available[0])
    if name not in available:
        raise StoryEndError(f"this machine has no device {name}. Pass --device {' or '.join(available)}.")
    return torch.device(name)


def _has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    # Every CPU accepts bf16, but without these instructions it is ten times slower than fp32.
    capabilities = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
