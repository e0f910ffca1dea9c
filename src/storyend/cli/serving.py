"""`serve`."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Option

import storyend
from storyend.cli.flags import ENGINES, PROMPTING, RUNNING, WRITING, given, with_flags

Many = list[str] | None
SERVED_STEERING = {"ban": WRITING["ban"], "for_children": WRITING["for_children"], **PROMPTING}


@with_flags(RUNNING, ENGINES, SERVED_STEERING)
def serve(
    host: Annotated[str, Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes a free one.")] = 8000,
    model: Annotated[Many, Option(metavar="NAME", help="May be repeated. Default: the bundled models.")] = None,
    open: Annotated[bool, Option("--open", help="Open the page in a browser.")] = False,
    allow_host: Annotated[Many, Option(metavar="NAME", help="Another name that the server answers to.")] = None,
    allow_origin: Annotated[Many, Option(metavar="ORIGIN", help="Another site whose pages may call it.")] = None,
    queue: Annotated[int, Option(metavar="N", help="Requests that may wait for each model.")] = 128,
    **flags: Any,
) -> None:
    """Serve the web page and the HTTP API."""
    options = given(model=model, allow_host=allow_host, allow_origin=allow_origin, **flags)
    storyend.serve(host=host, port=port, open=open, queue=queue, **options)
