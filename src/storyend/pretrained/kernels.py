"""Keeps transformers from fetching kernels from the Hub. They are remote code, which `trust_remote_code` lets pass."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from transformers import PreTrainedConfig

# Every kernel is fetched through one of these: (module, function).
_FETCHERS = (("transformers.integrations.hub_kernels", "get_kernel_hub"), ("kernels", "get_kernel"))
_CAN_DEQUANTIZE = ("fp8", "metal", "mxfp4")
_lock = threading.RLock()


def torch_only_options(config: PreTrainedConfig) -> dict[str, object]:
    """Options for `from_pretrained` that make a model run on torch's own operations, whatever `config` asks for."""
    quantization = getattr(config, "quantization_config", None)
    if isinstance(quantization, dict) and quantization.get("quant_method") in _CAN_DEQUANTIZE:
        quantization["dequantize"] = True
    return {
        "config": config,
        "attn_implementation": "eager" if config._attn_implementation == "eager" else None,
        "experts_implementation": None,
        "use_kernels": False,
    }


@contextmanager
def no_hub_kernels() -> Iterator[None]:
    """Makes every request for a kernel fail. Some modules, such as GPT-Neo's, make one as soon as they are imported.

    No option stops that, and `USE_HUB_KERNELS` would also change the caller's own models.
    """
    with _lock:
        originals = []
        for module_name, function_name in _FETCHERS:
            try:
                module = import_module(module_name)
                originals.append((module, function_name, getattr(module, function_name)))
            except (ImportError, AttributeError):  # the package `kernels` is not installed
                continue
        try:
            for module, function_name, _ in originals:
                setattr(module, function_name, _refuse)
            yield
        finally:
            for module, function_name, original in originals:
                setattr(module, function_name, original)


def _refuse(*arguments: object, **options: object) -> NoReturn:
    raise RuntimeError("it needs a kernel from the Hub, which storyend never runs")
