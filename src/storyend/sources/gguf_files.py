"""`gguf:FILE`: any chat model in llama.cpp's format."""

from __future__ import annotations

import os
from pathlib import Path

from storyend.errors import StoryEndError
from storyend.pretrained.extra import require_extra
from storyend.sources import cache
from storyend.sources.base import Loaded, LoadOptions, location_of
from storyend.sources.chat_models import ChatModel


def from_gguf(name: str, options: LoadOptions) -> Loaded:
    require_extra(name, "xllamacpp")
    options.refuse_base(name)
    file = Path(location_of(name))
    if not (file.is_file() and os.access(file, os.R_OK)):
        raise StoryEndError(f"{file} is not a file that can be read. Name a model's .gguf file, as in gguf:model.gguf.")

    def load() -> Loaded:
        from storyend.engines.llama_cpp import LlamaEngine

        engine = LlamaEngine(name, file, context=options.engine.context, device=options.device)
        return ChatModel(name, engine, identity=file.resolve(), local=True)

    return cache.shared((name, options.engine.context, options.device), file, load)
