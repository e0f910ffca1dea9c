"""A table that the page shows, as a workbook."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field

from storyend.files.sinks import Sink
from storyend.web.routes import BINARY, PROBLEMS
from storyend.web.schemas import Body

_MOST_COLUMNS = 64
Cells = Annotated[list[str | float | None], Field(max_length=_MOST_COLUMNS)]


class Table(Body):
    columns: list[str] = Field(min_length=1, max_length=_MOST_COLUMNS)
    rows: list[Cells]


def table_routes() -> APIRouter:
    router = APIRouter(prefix="/api", responses=PROBLEMS)

    @router.post("/workbook", response_class=Response, responses={200: {"content": BINARY}})
    def workbook(body: Table) -> Response:
        """The table as an xlsx file. No text becomes a formula."""
        with TemporaryDirectory(prefix="storyend-") as folder:
            path = Path(folder, "table.xlsx")
            Sink(path, "xlsx").write_table(body.columns, body.rows)
            return Response(path.read_bytes(), media_type="application/octet-stream")

    return router
