"""Loading a model, as server-sent events. A client that goes away ends the download."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncIterator

from fastapi import APIRouter, Response

from storyend.errors import StoryEndError
from storyend.web import schemas
from storyend.web.batching import Busy, Stopping
from storyend.web.pool import ModelPool, Served
from storyend.web.routes import PROBLEMS
from storyend.web.streaming import event, event_response

_INTERVAL = 0.25  # seconds between two reports


def loading_routes(pool: ModelPool) -> APIRouter:
    router = APIRouter(prefix="/api", responses=PROBLEMS)

    @router.post("/models/load", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}})
    async def load(body: schemas.Load) -> Response:
        """Gets a model ready: `progress` events while it is downloaded or converted, then `done` or `error`."""
        return event_response(_events(pool.find(body.kind, body.model)))

    return router


async def _events(served: Served) -> AsyncIterator[str]:
    if served.is_prepared:
        yield event("done", {})
        return
    abandoned = threading.Event()
    job = asyncio.create_task(served.batcher.run(lambda: served.prepare(abandoned)))
    try:
        while not job.done():
            await asyncio.wait([job], timeout=_INTERVAL)
            step = served.step
            yield event("progress", step._asdict() if step else {"action": "load", "name": served.name})
        await job
        yield event("done", {})
    except (StoryEndError, Busy, Stopping) as error:
        yield event("error", {"detail": str(error)})
    finally:
        abandoned.set()
        job.cancel()
