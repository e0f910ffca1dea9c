"""Puts the page, the routes and the guards together, and words every refusal."""

from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from starlette.requests import ClientDisconnect

from storyend.errors import ServerError, StoryEndError
from storyend.render.explanation_html import STYLE
from storyend.web.batching import Busy, Stopping
from storyend.web.guards import Answer, Guard
from storyend.web.loading import loading_routes
from storyend.web.pool import ModelPool
from storyend.web.previews import preview_routes
from storyend.web.quiz_routes import quiz_routes
from storyend.web.routes import model_routes, upload_routes
from storyend.web.tables import table_routes
from storyend.web.uploads import Uploads

_STATIC = Path(__file__).with_name("static")
# Named here, since a system's own table may call a script plain text, which a browser then refuses.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(
    pool: ModelPool, uploads: Uploads, *, hosts: Sequence[str] = (), origins: Sequence[str] = (), public: bool = False
) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from another host.
    app = FastAPI(title="storyend", version=metadata.version("storyend"), docs_url=None, redoc_url=None)
    app.router.redirect_slashes = False
    app.include_router(model_routes(pool))
    app.include_router(quiz_routes(pool))
    app.include_router(upload_routes(pool, uploads))
    app.include_router(loading_routes(pool))
    app.include_router(preview_routes())
    app.include_router(table_routes())
    files = {path.name: path for path in (*_STATIC.iterdir(), STYLE)}

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/static/{name}", include_in_schema=False)
    async def static(name: str) -> Response:
        if name not in files:
            return Answer({"detail": "Not Found"}, 404)
        return FileResponse(files[name], media_type=_TYPES[files[name].suffix], headers={"Cache-Control": "no-cache"})

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def page() -> Response:
        return await static("index.html")

    for kind in (StoryEndError, RequestValidationError, Busy, Stopping, ClientDisconnect):
        app.add_exception_handler(kind, _refused)
    allowed = [origin.lower().rstrip("/") for origin in origins]
    app.add_middleware(Guard, hosts=hosts, origins=allowed, public=public)
    if allowed:
        exposed = ["Retry-After", "Content-Disposition", "Skipped-Stories"]
        app.add_middleware(CORSMiddleware, allow_origins=allowed, allow_methods=["*"], expose_headers=exposed)
    return app


async def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, Busy):
        return Answer({"detail": str(error)}, 503, {"Retry-After": "2"})
    if isinstance(error, Stopping):
        return Answer({"detail": str(error)}, 503, {"Retry-After": "10"})
    detail = _worded(error.errors()[0]) if isinstance(error, RequestValidationError) else str(error)
    return Answer({"detail": detail}, 502 if isinstance(error, ServerError) else 422)


def _worded(fault: Any) -> str:
    """Without the input, which FastAPI would send back whole."""
    if fault["type"] == "json_invalid" or len(fault["loc"]) < 2:
        return "the body is not a JSON object. Send one, as Content-Type: application/json."
    place = ".".join(str(part)[:60] for part in fault["loc"][1:] if part not in ("str", "list[str]"))
    if fault["type"] == "extra_forbidden":
        return f"there is no key named {place}. /openapi.json lists the keys."
    return f"{place}: {fault['msg']}."
