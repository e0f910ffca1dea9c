"""Runs the server."""

from __future__ import annotations

import ipaddress
import logging
import socket
import threading
import webbrowser
from collections.abc import Iterable, Sequence
from typing import Unpack

from storyend.api.common import Names, listed, load_options, split_engine_options
from storyend.api.systems import ModelLike
from storyend.errors import StoryEndError
from storyend.keywords import EngineKeywords, PromptKeywords
from storyend.options import Request
from storyend.settings import refuse_unknown

log = logging.getLogger(__name__)


class ServeKeywords(EngineKeywords, PromptKeywords, total=False):
    """`ban` and `for_children` are as for `write`, and no request can lift them."""

    ban: Sequence[str] | None
    for_children: bool | None


def serve(
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    model: ModelLike | Iterable[ModelLike] = (),
    open: bool = False,
    allow_host: Names = (),
    allow_origin: Names = (),
    queue: int = 128,
    device: str | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    **options: Unpack[ServeKeywords],
) -> None:
    """Serves the web page and the HTTP API until Ctrl-C or SIGTERM.

    Args:
        host: The address to listen on. `0.0.0.0` lets other machines in.
        port: The port to listen on; 0 takes a free one.
        model: The writers and judges that requests may name. By default, the bundled models.
        open: Whether to open the page in a browser.
        allow_host: Other host names that the server answers to.
        allow_origin: Other sites whose pages may call it.
        queue: How many requests may wait for each model.
        device, precision, plugin: As for `load_writer`.
        **options: How to reach a server, bans for every ending, and the chat models' prompt and examples.
    """
    from storyend.web.app import create_app
    from storyend.web.pool import ModelPool
    from storyend.web.stopping import Server
    from storyend.web.uploads import Uploads

    if queue < 1:
        raise StoryEndError(f"the queue cannot hold {queue} requests. Pass --queue 1 or more.")
    engine, steering = split_engine_options(options)
    refuse_unknown(steering, ServeKeywords.__annotations__)
    loading = load_options(device, precision, plugin, engine=engine)
    steering_for_all = Request.given(steering)
    with _listener(host, port) as listener:
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        pool = ModelPool(listed(model), loading, queue=queue, steering_for_all=steering_for_all)
        uploads, hosts = Uploads(), [host, *listed(allow_host)]
        app = create_app(pool, uploads, hosts=hosts, origins=listed(allow_origin), public=not bound.is_loopback)
        server = Server(app, pool)

        url = _url("localhost" if bound.is_unspecified else host, port)
        if not bound.is_loopback:
            log.warning("anyone who can reach this machine can use the server: it asks for no password")
        log.info("serving on %s (Ctrl-C stops it)", url)
        if open:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        try:
            server.run_until_stopped(listener)
        finally:
            uploads.close()


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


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
