"""What is refused before any route sees it: a foreign host or origin, and a body that is too large."""

from __future__ import annotations

import ipaddress
import json
import re
from collections.abc import Collection
from typing import Any

from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from storyend import limits

_FILE_ROUTES = ("/api/uploads", "/api/preview")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:/@\s]+))(?::\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


class Answer(JSONResponse):
    """In ASCII, since an error may quote half a surrogate pair, which UTF-8 cannot hold."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


class Guard:
    """Another site's page can reach a local server by a name that it controls, or by a plain cross-site request."""

    def __init__(self, app: ASGIApp, *, hosts: Collection[str], origins: Collection[str], public: bool) -> None:
        """A `public` server also answers to any address, which unlike a name cannot be pointed elsewhere."""
        self.app, self.origins, self.public = app, origins, public
        self.hosts = {"localhost", "127.0.0.1", "::1", *(_host_name(host) or host for host in hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        most, what = limits.REQUEST_BYTES, "a request"
        if scope["path"] in _FILE_ROUTES:
            most, what = limits.UPLOAD_BYTES, "an upload"
        too_large = HTTPException(413, f"{what} may have {most // 10**6} MB at most. Send less at a time.")
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > most:
                raise too_large
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        length = headers.get("content-length", "")
        refusal = self._refusal(headers) or (too_large if length.isdigit() and int(length) > most else None)
        answer = Answer({"detail": refusal.detail}, refusal.status_code) if refusal else self.app
        await answer(scope, counted, marked)

    def _refusal(self, headers: Headers) -> HTTPException | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        name = _host_name(host)
        if not (name in self.hosts or "*" in self.hosts or (self.public and _is_address(name))):
            return HTTPException(400, "this server does not answer to that host name. Start it with --allow-host NAME.")
        if origin and origin.partition("://")[2] != host and origin not in self.origins and "*" not in self.origins:
            return HTTPException(403, "this server does not answer other sites. Start it with --allow-origin ORIGIN.")
        return None


def _host_name(host: str) -> str:
    match = _HOST.fullmatch(host.lower())
    if match is None:
        return ""
    return match[1] or match[2]


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
