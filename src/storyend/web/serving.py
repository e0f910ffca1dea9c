"""Runs the server."""

from __future__ import annotations

import ipaddress
import logging
import socket
import threading
import webbrowser
from collections.abc import Iterable
from contextlib import suppress

from storyend.api.common import Names, listed
from storyend.errors import StoryEndError
from storyend.storage.opening import FileName

log = logging.getLogger(__name__)
_GRACE = 3  # seconds that requests get to finish in, after Ctrl-C


def serve(
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    model: FileName | Iterable[FileName] = (),
    open: bool = False,
    allow_host: Names = (),
    allow_origin: Names = (),
    queue: int = 128,
    device: str | None = None,
    precision: str = "fp32",
    plugin: Names = (),
) -> None:
    """Serves the page and the HTTP API until Ctrl-C. Port 0 takes a free one. `queue` is for each model."""
    import uvicorn

    from storyend.web.app import create_app
    from storyend.web.shelf import Shelf
    from storyend.web.uploads import THREAD, Uploads

    if queue < 1:
        raise StoryEndError(f"the queue cannot hold {queue} requests. Pass --queue 1 or more.")
    with _listener(host, port) as listener:
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        shelf = Shelf(listed(model), queue=queue, device=device, precision=precision, plugins=listed(plugin))
        uploads, hosts = Uploads(), [host, *listed(allow_host)]
        app = create_app(shelf, uploads, hosts=hosts, origins=listed(allow_origin), public=not bound.is_loopback)
        # An upload's notes quote its rows, and a request's address holds its file's name. Neither is logged.
        for handler in logging.getLogger("storyend").handlers:
            handler.addFilter(lambda record: not (record.threadName or "").startswith(THREAD))
        config = uvicorn.Config(app, log_level="error", access_log=False, timeout_graceful_shutdown=_GRACE)

        shown = "localhost" if bound.is_unspecified else f"[{host}]" if ":" in host else host
        url = f"http://{shown}:{port}/"
        if not bound.is_loopback:
            log.warning("anyone who can reach this machine can use the server: it asks for no password")
        log.info("serving on %s (Ctrl-C stops it)", url)
        if open:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        try:
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])
        finally:
            uploads.close()
            shelf.close(_GRACE)


def _listener(host: str, port: int) -> socket.socket:
    """Bound before the models load, so that a port that is taken is named at once."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise StoryEndError(
            f"cannot listen on {host}, port {port} ({cause}). Pass another --port or --host."
        ) from error
    # Else each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
