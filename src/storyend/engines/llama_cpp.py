"""llama.cpp, inside this process."""

from __future__ import annotations

import logging
import mmap
import os
import queue
import re
import secrets
import struct
import threading
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import psutil
import xllamacpp

from storyend.engines.context import says_too_long, too_long
from storyend.engines.templates import with_fixed_date
from storyend.errors import ReplyCutOff, StoryEndError
from storyend.protocols import Message, Sampling

log = logging.getLogger(__name__)
_DEVICE = re.compile(r"auto|(?:cpu|mps)(?::0)?|cuda(?::[0-9]+)?")
_DEFAULT_CONTEXT = 4096
_PROMPT_BATCH = 256  # tokens at once; more only costs memory on a CPU
_TEMPLATE_KEY = b"tokenizer.chat_template"
_METADATA_BYTES = 64_000_000  # the template is among the metadata, which comes before the weights


class LlamaEngine:
    """It keeps the last prompt's cache, so the next request pays only for the tokens that differ."""

    most_replies = 8

    def __init__(
        self,
        name: str,
        file: Path,
        *,
        adapter: Path | None = None,
        context: int | None = None,
        device: str | None = None,
    ) -> None:
        self._name = name
        self._has_adapter = adapter is not None
        self._lock = threading.Lock()
        params = xllamacpp.CommonParams()
        params.model.path = str(file)
        params.chat_template = with_fixed_date(_chat_template(file))
        if adapter is not None:
            params.lora_adapters = [xllamacpp.CommonAdapterLoraInfo(str(adapter), 1.0)]
        params.n_ctx = context or _DEFAULT_CONTEXT
        params.n_ubatch = _PROMPT_BATCH
        params.n_parallel = self.most_replies
        params.kv_unified = True  # the replies to one prompt share its cache
        params.cache_ram_mib = 0
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
        _use_device(params, name, device)
        params.warmup = False
        params.verbosity = -1
        # The library always listens on a loopback port too. Nobody is given the key to it.
        params.api_keys = [secrets.token_urlsafe()]
        params.ui = False
        try:
            self.server = xllamacpp.Server(params)
        except RuntimeError as error:
            raise StoryEndError(
                f"llama.cpp cannot load {file}. It may be incomplete, too large for this machine's memory, or of an "
                "architecture that this version does not know. Fetch the file again, or name another model."
            ) from error

    def generate(self, messages: Sequence[Message], sampling: Sampling) -> Generator[str, None, None]:
        with closing(self.generate_many(messages, sampling, 1)) as pieces:
            for _, piece in pieces:
                if piece is None:
                    return
                yield piece
        raise ReplyCutOff

    def generate_many(
        self, messages: Sequence[Message], sampling: Sampling, count: int
    ) -> Generator[tuple[int, str | None], None, None]:
        # llama.cpp begins its answer with the start that it was given.
        echoes = [messages[-1].content if messages[-1].role == "assistant" else ""] * count
        body = request_body(messages, sampling, count)
        if self._has_adapter:
            body["lora"] = [{"id": 0, "scale": 0.0 if sampling.without_adapter else 1.0}]
        with closing(self._events(body)) as events:
            for event in events:
                if "choices" not in event:
                    raise self._failure(event)
                for choice in event["choices"]:
                    index, piece = choice["index"], choice["delta"].get("content") or ""
                    if echoes[index] and piece.startswith(echoes[index]):
                        piece = piece.removeprefix(echoes[index])
                    if piece:
                        echoes[index] = ""
                        yield index, piece
                    if choice["finish_reason"] == "stop":
                        yield index, None

    def _events(self, body: dict[str, object]) -> Generator[dict[str, Any], None, None]:
        """Turns the library's callback into a generator. Closing it stops the model at its next token."""
        events: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        stop = threading.Event()

        def on_event(event: dict[str, Any] | list[dict[str, Any]]) -> bool:
            for each in event if isinstance(event, list) else [event]:
                events.put(each)
            return stop.is_set()

        def run() -> None:
            try:
                with self._lock:
                    self.server.handle_chat_completions(body, on_event)
            except (RuntimeError, ValueError) as error:
                events.put({"message": str(error)})
            finally:
                events.put(None)

        # Not a daemon: the interpreter must not exit while llama.cpp is still calling back.
        threading.Thread(target=run).start()
        try:
            yield from iter(events.get, None)
        finally:
            stop.set()

    def _failure(self, event: dict[str, Any]) -> StoryEndError:
        reason = " ".join(str(event.get("error", event).get("message", event)).split())[:200]
        if says_too_long(reason):
            return too_long(self._name, reason)
        return StoryEndError(f"llama.cpp cannot run {self._name} ({reason}). Name a chat model.")


def request_body(messages: Sequence[Message], sampling: Sampling, count: int = 1) -> dict[str, object]:
    ruled_out = [spelling for word in sampling.ruled_out for spelling in (word, f" {word}")]
    return {
        "messages": [message._asdict() for message in messages],
        "stream": True,
        "n": count,
        "max_tokens": sampling.max_tokens,
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "top_k": sampling.top_k,
        "min_p": 0.0,
        "seed": -1 if sampling.seed is None else sampling.seed,
        "logit_bias": [[spelling, False] for spelling in ruled_out],
        "chat_template_kwargs": {"enable_thinking": False},
    }


def require_device(device: str | None) -> None:
    """Takes the names that torch takes, since one `--device` serves all of a command's models."""
    if device and not _DEVICE.fullmatch(device):
        raise StoryEndError(f"this machine has no device {device}. Pass --device cpu, cuda, cuda:N or mps.")


def _use_device(params: xllamacpp.CommonParams, name: str, device: str | None) -> None:
    """By default, llama.cpp spreads a model over every GPU that it finds."""
    require_device(device)
    kind, _, index = (device or "auto").partition(":")
    if kind == "auto":
        return
    if kind == "cpu":
        params.n_gpu_layers = 0
        return
    gpus = sum(info["type"].name.endswith("GPU") for info in xllamacpp.get_device_info())
    if not gpus:  # no error, as a judge in torch may still use the device
        log.warning("llama.cpp finds no GPU that this build of xllamacpp can use, so %s runs on the CPU", name)
    elif index and int(index) >= gpus:
        raise StoryEndError(f"llama.cpp finds no device {device}. Pass --device {kind}, or a number below {gpus}.")
    elif index:
        params.main_gpu = int(index)
        params.split_mode = xllamacpp.llama_split_mode.LLAMA_SPLIT_MODE_NONE


def _threads() -> int:
    """One for each physical core that this process may use, unless `OMP_NUM_THREADS` says otherwise."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    if setting.isdigit() and int(setting) > 0:
        return int(setting)
    cores: int = psutil.cpu_count(logical=False) or 1
    if hasattr(os, "sched_getaffinity"):
        return min(cores, len(os.sched_getaffinity(0)))
    return cores


def _chat_template(file: Path) -> str:
    """The file's own template, or nothing. The `gguf` package's reader would take seconds over the vocabulary."""
    with file.open("rb") as stream:
        if stream.read(4) != b"GGUF":
            raise StoryEndError(f"{file} is not a GGUF file. For a Hugging Face model, use hf:NAME.")
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            key = struct.pack("<Q", len(_TEMPLATE_KEY)) + _TEMPLATE_KEY
            position = data.find(key, 0, _METADATA_BYTES)
            if position < 0:
                return ""
            data.seek(position + len(key))
            header = data.read(12)  # the value's type, then its length
            return data.read(int.from_bytes(header[4:], "little")).decode(errors="replace")
