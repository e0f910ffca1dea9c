"""A storyteller's checkpoint, run by llama.cpp: its base model, quantised, with its adapter and its prompt."""

from __future__ import annotations

import logging
from pathlib import Path

from storyend.pretrained.extra import require_extra
from storyend.protocols import Engine
from storyend.sources import cache
from storyend.sources.base import Loaded, LoadOptions
from storyend.sources.chat_models import ChatModel
from storyend.storage import checkpoint
from storyend.text.stories import KEY_BYTES

log = logging.getLogger(__name__)


class StorytellerModel(ChatModel):
    def __init__(self, name: str, engine: Engine, folder: Path, files: tuple[Path, Path | None]) -> None:
        """`files` are the GGUF files of the base and of the adapter, if there is one."""
        template = None
        if files[1] is not None:
            with checkpoint.reading(folder, checkpoint.PROMPT):
                template = (folder / checkpoint.PROMPT).read_text(encoding="utf-8")
        super().__init__(name, engine, identity=files, local=True, template=template)
        self._folder = folder

    def seen(self) -> set[bytes]:
        return checkpoint.read_seen(self._folder, KEY_BYTES)


def from_storyteller(name: str, folder: Path, options: LoadOptions) -> Loaded:
    require_extra(name, "xllamacpp", "gguf", "huggingface_hub")
    key = (name, options.base, options.engine.context, options.device)
    return cache.shared(key, folder, lambda: _load(name, folder, options))


def _load(name: str, folder: Path, options: LoadOptions) -> Loaded:
    from storyend.engines.llama_cpp import LlamaEngine, require_device
    from storyend.engines.quantized import converted_adapter, quantized_base

    require_device(options.device)  # before a download
    config = checkpoint.read_manifest(folder).config
    with checkpoint.reading(folder, checkpoint.CONFIG):
        base, revision, is_tuned = config["base"], config["revision"], config["base_hash"] is not None
    if options.base is not None and options.base != base:
        if is_tuned:
            log.warning("%s was trained on the base model %s. With any other, its endings may be worse.", name, base)
        base, revision = options.base.removeprefix("hf:"), None
    base_file = quantized_base(base, revision)
    adapter = converted_adapter(folder, base_file) if is_tuned else None
    engine = LlamaEngine(name, base_file, adapter=adapter, context=options.engine.context, device=options.device)
    return StorytellerModel(name, engine, folder, (base_file, adapter))
