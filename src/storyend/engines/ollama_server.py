"""Ollama, by its own chat route. Its OpenAI-style route ignores the context size, and cuts a long prompt in silence."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import closing

from storyend.engines.context import require_all_read, says_too_long, too_long
from storyend.engines.http import Refusal, Server, content_of
from storyend.errors import ReplyCutOff, ServerError
from storyend.protocols import Message, Sampling

_PORT = 11434
_SMALLEST_CONTEXT = 4096
_BYTES_PER_TOKEN = 3  # English has about four, so the estimate errs towards a larger context


def ollama_url(host: str | None) -> str:
    """Reads an address as Ollama does: `OLLAMA_HOST` may lack the scheme or the port."""
    address = (host or "").strip().rstrip("/").removesuffix("/v1")
    if "://" not in address:
        if not address or address.startswith(":"):
            address = f"127.0.0.1{address}"
        name, slash, path = address.partition("/")
        has_port = name.rpartition(":")[2].isdigit()
        address = f"http://{name}{'' if has_port else f':{_PORT}'}{slash}{path}"
    # The variable also tells Ollama where to listen, and "everywhere" is not an address to connect to.
    return address.replace("://0.0.0.0", "://127.0.0.1", 1)


class OllamaEngine:
    def __init__(self, server: Server, model: str, context: int | None) -> None:
        """Without a `context`, it grows to fit the longest prompt so far."""
        self._server = server
        self._model = model
        self._context = context or _SMALLEST_CONTEXT
        self._context_grows = context is None

    def generate(self, messages: Sequence[Message], sampling: Sampling) -> Generator[str, None, None]:
        try:
            yield from self._reply(messages, sampling)
        except Refusal as refusal:
            reason = self._server.quoted(refusal.reason)
            if says_too_long(refusal.reason):
                raise too_long(self._model, reason) from None
            if refusal.status == 404:
                raise ServerError(
                    f"Ollama at {self._server.address} has no model {self._model} (404: {reason}). "
                    f"Run: ollama pull {self._model}"
                ) from None
            raise

    def _reply(self, messages: Sequence[Message], sampling: Sampling) -> Generator[str, None, None]:
        with closing(self._server.post("api/chat", self._body(messages, sampling))) as lines:
            for line in filter(None, lines):
                event = self._server.parse(line)
                if content := content_of(event.get("message")):
                    yield content
                if event.get("done"):
                    count = event.get("prompt_eval_count")
                    if isinstance(count, int) and self._fills_a_context(count):
                        require_all_read(self._model, messages, count)
                    if event.get("done_reason") == "length":
                        raise ReplyCutOff
                    return
        raise self._server.dropped("the stream ended early")

    def _fills_a_context(self, prompt_tokens: int) -> bool:
        """Ollama's count may leave out what it had cached, so only one near a context's size is a sign of a cut."""
        sizes = (self._context, self._context // 2, *(2**power for power in range(8, 18)))
        return any(abs(prompt_tokens - size) <= 0.05 * size for size in sizes)

    def _body(self, messages: Sequence[Message], sampling: Sampling) -> dict[str, object]:
        prompt_tokens = sum(len(message.content.encode()) for message in messages) // _BYTES_PER_TOKEN
        # It only ever doubles, because Ollama loads the model again for each new size.
        while self._context_grows and self._context < prompt_tokens + sampling.max_tokens:
            self._context *= 2
        options = {
            "num_ctx": self._context,
            "num_predict": sampling.max_tokens,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "top_k": sampling.top_k,
        }
        if sampling.seed is not None:
            options["seed"] = sampling.seed
        return {
            "model": self._model,
            "messages": [message._asdict() for message in messages],
            "options": options,
            "stream": True,
            "think": False,
            "truncate": False,
            "shift": False,
        }
