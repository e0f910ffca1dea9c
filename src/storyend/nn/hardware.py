"""Where a model runs, and in what precision."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch

from storyend.errors import StoryEndError, require_one_of

PRECISIONS = ("auto", "fp32", "bf16")


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str

    @classmethod
    def of(cls, device: str | None = None, precision: str = "fp32") -> Hardware:
        """The best device there is, unless one is named. `auto` is bf16 where that is fast."""
        require_one_of("--precision", precision, PRECISIONS)
        chosen = _device(device or "auto")
        if precision == "auto":
            precision = "bf16" if _has_fast_bf16(chosen) else "fp32"
        return cls(chosen, precision)

    def autocast(self) -> AbstractContextManager[Any]:
        if self.precision == "fp32":
            return nullcontext()
        return torch.autocast(self.device.type, torch.bfloat16)


def _device(name: str) -> torch.device:
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cuda", *present] if present else []
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if name != "auto" and name not in present:
        raise StoryEndError(f"this machine has no device {name}. Pass --device {' or '.join(present)}.")
    return torch.device(present[0] if name == "auto" else name)


def _has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    # Every processor accepts bf16, but without these instructions it is ten times slower than fp32.
    abilities = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(abilities.get("avx512_bf16") or abilities.get("amx_bf16"))
