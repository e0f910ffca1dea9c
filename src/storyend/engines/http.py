"""Requests to a model's server, with errors that give the cause and the remedy, and never the key."""

from __future__ import annotations

import base64
import ipaddress
import json
import os
import threading
from collections.abc import Generator, Mapping
from contextlib import closing
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

import httpx2
import openai

from storyend.engines.context import says_too_long
from storyend.errors import DroppedReply, ServerError, StoryEndError
from storyend.text.cleaning import clean

_RETRIES = 4  # on 429, 5xx, a timeout or a failed connection. The client backs off, and obeys Retry-After
_CONNECT_SECONDS = 10.0
_SHOWN_CHARACTERS = 200
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "authorization", "connection", "content-length", "content-type"}


class Refusal(ServerError):
    """An error that the server reported. An engine may know a better remedy, or a way round it.

    `reason` is in the server's own words, which may hold the key: show it only through `Server.quoted`.
    """

    def __init__(self, message: str, status: int, reason: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


class Server:
    """OpenAI's client does the transport and the retries, for any server.

    Replies are read line by line, because the client's own parser cannot tell a finished stream from a dropped one.
    """

    def __init__(self, url: str, *, is_openai: bool, concurrency: int, timeout: float, remedy: str) -> None:
        """Only a server that `is_openai` gets what the `OPENAI_` variables hold. `remedy` is for one that is down."""
        parts = _checked(url)
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # no password, no query
        key = os.environ.get("OPENAI_API_KEY", "").strip() if is_openai else ""
        if not (key.isascii() and key.isprintable()):
            raise StoryEndError("OPENAI_API_KEY holds a character that no key has. Set it again.")
        self._secrets = [secret for secret in (key, unquote(parts.password or "")) if secret]
        self._remedy = remedy
        self._timeout = timeout
        self._slots = threading.Semaphore(concurrency)
        self._headers = {"Authorization": _authorization(parts, key)}
        self._client = openai.OpenAI(
            base_url=self.address,
            default_query=dict(parse_qsl(parts.query)),
            api_key="unused",
            max_retries=_RETRIES,
            timeout=httpx2.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            # A story goes only to the server that was named: not where that redirects, nor to a proxy for a local one.
            http_client=httpx2.Client(
                follow_redirects=False,
                trust_env=not _is_local(parts.hostname or ""),
                event_hooks={"request": [] if is_openai else [_keep_plain_headers]},
            ),
        )

    def post(self, path: str, body: Mapping[str, object]) -> Generator[str, None, None]:
        """The answer's lines as they arrive. A JSON document counts as one line."""
        with self._slots, closing(self._send(path, body)) as response:
            try:
                if response.headers.get("content-type", "").startswith("application/json"):
                    yield from _documents(response.read().decode("utf-8-sig", errors="replace"))
                    return
                # Not `iter_lines`, which also breaks at U+2028 inside a JSON string.
                rest = b""
                for data in response.iter_bytes():
                    *lines, rest = (rest + data).split(b"\n")
                    yield from (line.decode("utf-8-sig", errors="replace").strip() for line in lines)
                yield rest.decode("utf-8-sig", errors="replace").strip()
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
            if says_too_long(_reason(event)):
                raise self._refusal(400, _reason(event))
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
        return clean(text)[:_SHOWN_CHARACTERS]

    def _send(self, path: str, body: Mapping[str, object]) -> httpx2.Response:
        try:
            return self._client.post(
                path, body=body, cast_to=httpx2.Response, options={"headers": self._headers}, stream=True
            )
        except openai.APIStatusError as error:
            failure: ServerError = self._refusal(error.status_code, _reason(error.body))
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
        return Refusal(
            f"the server at {self.address} {problem} ({status}: {self.quoted(reason)}). {remedy}", status, reason
        )


def content_of(message: object) -> str:
    """A message's text, which some servers give as a list of parts."""
    content = message.get("content") if isinstance(message, dict) else None
    if isinstance(content, list):
        return "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


def _checked(url: str) -> SplitResult:
    try:
        parts = urlsplit(url.strip())
        httpx2.URL(url.strip())
        if parts.hostname and parts.port != 0 and parts.scheme in ("http", "https"):
            return parts
    except (ValueError, httpx2.InvalidURL):
        pass
    raise StoryEndError("the server's address is not a URL. Pass one such as --base-url http://localhost:8000/v1.")


def _authorization(url: SplitResult, key: str) -> str | openai.Omit:
    """A password goes in the header, because the client logs the address."""
    if url.username:
        credentials = f"{unquote(url.username)}:{unquote(url.password or '')}"
        return f"Basic {base64.b64encode(credentials.encode()).decode()}"
    return f"Bearer {key}" if key else openai.Omit()


def _keep_plain_headers(request: httpx2.Request) -> None:
    for name in set(request.headers) - _PLAIN_HEADERS:
        del request.headers[name]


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
