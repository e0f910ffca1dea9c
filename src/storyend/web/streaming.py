"""One ending as server-sent events. A client that goes away stops the model."""

from __future__ import annotations

import asyncio
import json
import threading
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import closing

from fastapi import Request
from fastapi.responses import StreamingResponse

from storyend.errors import StoryEndError
from storyend.records import Written
from storyend.web.batching import Stopping
from storyend.web.disconnects import while_connected
from storyend.web.pool import Served


async def event_stream(
    request: Request, served: Served, start: Callable[[], Generator[str, None, Written]]
) -> StreamingResponse:
    """Waits for the first piece, so that a request that fails at once gets an error status like any other."""
    loop = asyncio.get_running_loop()
    pieces: asyncio.Queue[str | None] = asyncio.Queue()
    abandoned = threading.Event()

    def write() -> Written | None:
        with closing(start()) as stream:
            try:
                while not abandoned.is_set():
                    loop.call_soon_threadsafe(pieces.put_nowait, next(stream))
            except StopIteration as stop:
                written: Written = stop.value
                return written
        return None

    job = asyncio.create_task(served.batcher.run(write))
    job.add_done_callback(lambda _: pieces.put_nowait(None))

    def abandon() -> None:
        abandoned.set()
        job.cancel()

    try:
        first = await while_connected(request, pieces.get())
    except BaseException:
        abandon()
        raise
    if first is None:
        abandoned.set()  # the model may still be running, if the server is stopping
        await job

    async def events() -> AsyncIterator[str]:
        try:
            piece = first
            while piece is not None:
                yield event("text", {"text": piece})
                piece = await pieces.get()
            if written := await job:
                yield event("done", written.to_dict())
        except (StoryEndError, Stopping) as error:
            yield event("error", {"detail": str(error)})
        finally:
            abandon()

    return event_response(events())


def event_response(events: AsyncIterator[str]) -> StreamingResponse:
    return StreamingResponse(events, media_type="text/event-stream", headers={"Cache-Control": "no-cache"})


def event(name: str, data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"
