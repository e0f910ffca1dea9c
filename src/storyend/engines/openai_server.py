"""Any server with OpenAI's chat completions: vLLM, llama.cpp, LM Studio or a hosted one."""

from __future__ import annotations

import re
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from storyend.engines.context import require_all_read, says_too_long, too_long
from storyend.engines.http import Refusal, Server, content_of
from storyend.errors import NoEnding, ReplyCutOff, ServerError
from storyend.protocols import Message, Sampling

# A server that names one of these in a refusal is asked again without it.
_OPTIONAL = ("stream_options", "reasoning_effort", "seed", "top_p", "temperature", "max_tokens", "stream")
_FILTERED = re.compile(r"content[ _](?:filter|policy|management)", re.IGNORECASE)
_SHORT_REPLY = 512  # tokens


class OpenAIEngine:
    """It assumes nothing but chat completions: no list of models, no `n` and no log-probabilities."""

    def __init__(self, server: Server, model: str) -> None:
        self._server = server
        self._model = model
        self._refused: set[str] = set()
        self._thinks_too_long = False

    def generate(self, messages: Sequence[Message], sampling: Sampling) -> Generator[str, None, None]:
        while True:
            body = self._body(messages, sampling)
            try:
                yield from self._reply(messages, body)
                return
            except Refusal as refusal:
                if says_too_long(refusal.reason) and sampling.max_tokens > _SHORT_REPLY:
                    # It may be the room for thinking that does not fit, and not the story.
                    sampling = replace(sampling, max_tokens=sampling.max_tokens // 2)
                else:
                    self._refused.add(self._refused_parameter(refusal, body))

    def _body(self, messages: Sequence[Message], sampling: Sampling) -> dict[str, object]:
        body: dict[str, object] = {
            "model": self._model,
            "messages": [message._asdict() for message in messages],
            "temperature": sampling.temperature,
            "max_tokens": sampling.max_tokens,
        }
        if "stream" not in self._refused:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if "max_tokens" in self._refused:
            body["max_completion_tokens"] = sampling.max_tokens
        if sampling.temperature:
            body["top_p"] = sampling.top_p
            if sampling.seed is not None:
                body["seed"] = sampling.seed
        if self._thinks_too_long:
            body["reasoning_effort"] = "none"
        return {key: value for key, value in body.items() if key not in self._refused}

    def _reply(self, messages: Sequence[Message], body: dict[str, object]) -> Generator[str, None, None]:
        finish_reason = None
        has_content = False
        with closing(self._server.post("chat/completions", body)) as lines:
            for line in lines:
                data = line.removeprefix("data:").strip()
                if data == "[DONE]":
                    finish_reason = finish_reason or "stop"
                    break
                if not data or not line.startswith(("data:", "{")):  # an event's other fields, and comments
                    continue
                event = self._server.parse(data)
                usage, choices = event.get("usage"), event.get("choices")
                if isinstance(usage, dict):
                    require_all_read(self._model, messages, usage.get("prompt_tokens"))
                if isinstance(choices, list) and choices and isinstance(choice := choices[0], dict):
                    finish_reason = choice.get("finish_reason") or finish_reason
                    if "message" in choice:  # the whole reply at once, from a server that does not stream
                        finish_reason = finish_reason or "stop"
                    if content := content_of(choice.get("delta") or choice.get("message")):
                        has_content = True
                        yield content
        if finish_reason in (None, "error", "abort"):
            raise self._server.dropped("the stream ended early")
        if finish_reason == "content_filter":
            raise self._filtered()
        if finish_reason == "length":
            self._thinks_too_long |= not has_content
            raise ReplyCutOff

    def _filtered(self) -> NoEnding:
        return NoEnding(f"the content filter of {self._server.address} stopped this story. Try another model.")

    def _refused_parameter(self, refusal: Refusal, body: dict[str, object]) -> str:
        """The parameter to do without. Any other refusal is raised."""
        reason = self._server.quoted(refusal.reason)
        if refusal.status in (400, 413, 422) and says_too_long(refusal.reason):
            raise too_long(self._model, reason) from None
        if refusal.status == 400 and _FILTERED.search(refusal.reason):
            raise self._filtered() from None
        if refusal.status in (400, 422):
            for name in _OPTIONAL:
                if name in body and re.search(rf"\b{name}\b", refusal.reason):
                    return name
        if refusal.status == 404:
            raise ServerError(
                f"the server at {self._server.address} has no model {self._model} (404: {reason}). "
                "Check the model's name, and that --base-url ends where the server's API begins, often in /v1."
            ) from None
        raise refusal
