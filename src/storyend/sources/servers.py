"""`openai:MODEL` and `ollama:MODEL`: a model on the user's server."""

from __future__ import annotations

import os

from storyend.errors import StoryEndError
from storyend.pretrained.extra import require_extra
from storyend.sources.base import Loaded, LoadOptions, without_prefix
from storyend.sources.chat_models import ChatModel


def from_openai(name: str, options: LoadOptions) -> Loaded:
    model = _model_name(name, options)
    from storyend.engines.http import Server
    from storyend.engines.openai_server import OpenAIEngine

    settings = options.engine
    url = settings.base_url or os.environ.get("OPENAI_BASE_URL")
    if not url:
        raise StoryEndError(f"{name} needs its server's address. Pass --base-url URL, or set OPENAI_BASE_URL.")
    remedy = "Start it, or check --base-url."
    server = Server(url, is_openai=True, concurrency=settings.concurrency, timeout=settings.timeout, remedy=remedy)
    identity = (server.address.rstrip("/").removesuffix("/v1"), model)
    return ChatModel(
        name, OpenAIEngine(server, model), identity=identity, local=False, concurrency=settings.concurrency
    )


def from_ollama(name: str, options: LoadOptions) -> Loaded:
    model = _model_name(name, options)
    from storyend.engines.http import Server
    from storyend.engines.ollama_server import OllamaEngine, ollama_url

    settings = options.engine
    url = ollama_url(settings.base_url or os.environ.get("OLLAMA_HOST"))
    remedy = "Start it with `ollama serve`, or name its address with --base-url or OLLAMA_HOST."
    server = Server(url, is_openai=False, concurrency=settings.concurrency, timeout=settings.timeout, remedy=remedy)
    engine = OllamaEngine(server, model, settings.context)
    identity = (server.address, model.removesuffix(":latest"))
    return ChatModel(name, engine, identity=identity, local=False, concurrency=settings.concurrency)


def _model_name(name: str, options: LoadOptions) -> str:
    require_extra(name, "openai")
    options.refuse_base(name)
    model = without_prefix(name)
    if not model:
        raise StoryEndError(f"{name} names no model. Put the server's name for it after the colon.")
    return model
