"""Requests to a model's server, with errors that give the cause and the remedy, and never the key."""

from __future__ import annotations

import ipaddress
import json
import threading
from collections.abc import Generator, Mapping
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from storyend.errors import DroppedReply, ServerError, StoryEndError

_RETRIES = 4  # on 429, 5xx, a timeout or a failed connection. The client backs off, and obeys Retry-After
_CONNECT_SECONDS = 10.0
_SHOWN_CHARACTERS = 200


class Refusal(ServerError):
    """An answer with an error status. An engine may know a better remedy, or a way round it."""

    def __init__(self, message: str, status: int, reason: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


class Server:
    """OpenAI's client does the transport and the retries, for any server.

    Replies are read line by line, because the client's own parser cannot tell a finished stream from a dropped one.
    """

    def __init__(self, url: str, key: str | None, *, concurrency: int, timeout: float, remedy: str) -> None:
        """`remedy` is what to do if the server cannot be reached."""
        host, self.address = _checked(url)
        if key and not (key.isascii() and key.isprintable()):
            raise StoryEndError("OPENAI_API_KEY holds a character that no key has. Set it again.")
        self._secrets = [secret for secret in (key, urlsplit(url).password) if secret]
        self._remedy = remedy
        self._timeout = timeout
        self._slots = threading.Semaphore(concurrency)
        self._headers: dict[str, str | openai.Omit] = {"Authorization": f"Bearer {key}" if key else openai.Omit()}
        self._client = openai.OpenAI(
            base_url=url,
            api_key="unused",  # else the client would read OPENAI_API_KEY itself, also for Ollama
            max_retries=_RETRIES,
            timeout=httpx2.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            # A story goes only to the server that was named: not where that redirects, nor to a proxy for a local one.
            http_client=httpx2.Client(follow_redirects=False, trust_env=not _is_local(host)),
        )

    def post(self, path: str, body: Mapping[str, object]) -> Generator[str, None, None]:
        """The answer's lines as they arrive. A JSON document counts as one line."""
        with self._slots, closing(self._send(path, body)) as response:
            try:
                if response.headers.get("content-type", "").startswith("application/json"):
                    yield from _documents(response.read().decode(errors="replace"))
                    return
                # Not `iter_lines`, which also breaks at U+2028 inside a JSON string.
                rest = b""
                for data in response.iter_bytes():
                    *lines, rest = (rest + data).split(b"\n")
                    yield from (line.decode(errors="replace").strip() for line in lines)
                yield rest.decode(errors="replace").strip()
            except httpx2.HTTPError as error:
                raise self.dropped(type(error).__name__) from None

    def parse(self, line: str) -> dict[str, Any]:
        """One of the answer's JSON objects. A server may report an error in one, after its 200."""
        try:
            event = json.loads(line)
        except ValueError:
            event = None
        if not isinstance(event, dict):
            raise self.dropped(f"it sent {self.quoted(line)!r}, which is not a JSON object")
        if event.get("error"):
            raise self.dropped(self.quoted(_reason(event)))
        return event

    def dropped(self, cause: str) -> DroppedReply:
        return DroppedReply(
            f"the server at {self.address} broke off its reply ({cause}). Check its address and its log, "
            "or pass a longer --timeout."
        )

    def quoted(self, text: str) -> str:
        """A server's own words, which may repeat the key."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return " ".join(text.split())[:_SHOWN_CHARACTERS]

    def _send(self, path: str, body: Mapping[str, object]) -> httpx2.Response:
        try:
            return self._client.post(
                path, body=body, cast_to=httpx2.Response, options={"headers": self._headers}, stream=True
            )
        except openai.APIStatusError as error:
            failure: ServerError = self._refusal(error.status_code, self.quoted(_reason(error.body)))
        except openai.APITimeoutError:
            failure = ServerError(
                f"the server at {self.address} did not answer within {self._timeout:g} seconds. "
                "Pass a longer --timeout, or a lower --concurrency."
            )
        except openai.APIConnectionError as error:
            cause = self.quoted(str(error.__cause__ or error))
            failure = ServerError(f"the server at {self.address} cannot be reached ({cause}). {self._remedy}")
        raise failure  # outside the handlers, so that no traceback shows the client's error, which may hold the key

    def _refusal(self, status: int, reason: str) -> Refusal:
        if status in (401, 403):
            problem, remedy = "refused the key", "Set OPENAI_API_KEY to a key that it accepts."
        elif status == 429:
            problem, remedy = "is over its rate limit or quota", "Wait, or pass a lower --concurrency."
        elif status >= 500:
            problem, remedy = "keeps failing", "Check its log, and try again."
        else:
            problem, remedy = "refused the request", "Check the model's name and --base-url."
        return Refusal(f"the server at {self.address} {problem} ({status}: {reason}). {remedy}", status, reason)


def _checked(url: str) -> tuple[str, str]:
    """The host, and the address as it may be shown: without a password or a query."""
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port  # reading the port checks it
    except ValueError:
        host = None
    if not host or parts.scheme not in ("http", "https"):
        raise StoryEndError("the server's address is not a URL. Pass one such as --base-url http://localhost:8000/v1.")
    return host, f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _documents(text: str) -> list[str]:
    """A body that calls itself JSON may be one document on many lines, or a stream with one on each."""
    try:
        return [json.dumps(json.loads(text))]
    except ValueError:
        return text.split("\n")


def _reason(body: object) -> str:
    """Servers nest an error's message in several ways."""
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        body = inner
    return str(body or "no reason given")
