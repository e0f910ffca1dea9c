"""The routes under /api: parse the request, call the API, answer."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse

from storyend.api.explaining import explain as explained
from storyend.explanations import Explanation
from storyend.inference.batching import numbered
from storyend.records import Story
from storyend.text.stories import as_story, checked_endings
from storyend.web import schemas
from storyend.web.guards import Answer
from storyend.web.shelf import Shelf
from storyend.web.uploads import Job, Uploads

_REFUSALS = {
    400: "Unreadable.",
    403: "Another site's.",
    413: "Too large.",
    422: "Bad input.",
    503: "Busy: see Retry-After.",
}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": schemas.Problem, "description": text} for status, text in _REFUSALS.items()
}
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


def model_routes(shelf: Shelf) -> APIRouter:
    router = APIRouter(prefix="/api", responses=PROBLEMS)

    async def written(asked: schemas.WriteOptions, stories: list[Story]) -> list[dict[str, Any]]:
        writer, options = shelf.find("writer", asked.model), asked.options()
        judge = None if asked.judge is None else shelf.find("judge", asked.judge)

        def work(batch: list[Story]) -> list[Any]:
            return list(writer.get().write_many(batch, judge=judge and judge.get(), **options))

        results = await writer.batcher.submit((asked.judge, repr(options)), work, stories)
        return [result.to_dict() for result in results]

    async def chosen(name: str | None, stories: list[Story]) -> list[dict[str, Any]]:
        judge = shelf.find("judge", name)
        results = await judge.batcher.submit("choose", lambda batch: list(judge.get().choose_many(batch)), stories)
        return [result.to_dict() for result in results]

    @router.get("/models")
    async def models() -> schemas.Models:
        """The models that requests may name."""
        served: Sequence[Any] = shelf.served
        return schemas.Models([schemas.ServedModel(own.name, own.kind, own.summary, bool(own.model)) for own in served])

    @router.post("/write", response_model=schemas.Written)
    async def write(asked: schemas.Write) -> Response:
        """Writes endings for a story, best first."""
        return Answer((await written(asked, [as_story(asked.story)]))[0])

    @router.post("/write/batch", response_model=schemas.WrittenBatch)
    async def write_batch(asked: schemas.WriteBatch) -> Response:
        """Result k is story k."""
        return Answer({"results": await written(asked, list(numbered(as_story, asked.stories)))})

    @router.post("/choose", response_model=schemas.Choice)
    async def choose(asked: schemas.Choose) -> Response:
        """Scores a story's endings, in the order given."""
        return Answer((await chosen(asked.model, [_item(asked)]))[0])

    @router.post("/choose/batch", response_model=schemas.ChoiceBatch)
    async def choose_batch(asked: schemas.ChooseBatch) -> Response:
        """Result k is item k."""
        return Answer({"results": await chosen(asked.model, list(numbered(_item, asked.items)))})

    @router.post(
        "/explain", response_model=Explanation, responses={200: {"content": {"image/svg+xml": {}, "text/html": {}}}}
    )
    async def explain(asked: schemas.Explain) -> Response:
        """The story's trees and clue chain, and what the writer and the judge make of each ending."""
        story = as_story(asked.story)
        writer = shelf.first("writer") if asked.model is None else shelf.find("writer", asked.model)
        judge = shelf.first("judge") if asked.judge is None else shelf.find("judge", asked.judge)

        def work(_: list[Story]) -> list[Response]:
            found = explained(story, asked.endings, model=writer and writer.get(), judge=judge and judge.get())
            if asked.format == "svg":
                return [Response(found.to_svg(), media_type="image/svg+xml")]
            return [
                Response(found.to_html(), media_type="text/html") if asked.format == "html" else Answer(found.to_dict())
            ]

        answer: Response = (await (writer or judge or shelf.served[0]).batcher.submit(object(), work, [story]))[0]
        return answer

    return router


def upload_routes(shelf: Shelf, uploads: Uploads) -> APIRouter:
    lost = {"model": schemas.Problem, "description": "No such upload, or not finished."}
    router = APIRouter(prefix="/api/uploads", responses=PROBLEMS | {404: lost})

    def job_of(id: str) -> Job:
        if id not in uploads.jobs:
            raise HTTPException(404, "the server no longer has this upload. Send the file again.")
        return uploads.jobs[id]

    body = {"requestBody": {"required": True, "content": _BINARY}}

    @router.post("", status_code=202, response_model=schemas.Progress, openapi_extra=body)
    async def upload(asked: Annotated[schemas.Upload, Query()], request: Request) -> Response:
        """Starts writing endings for a file of stories, which is the body. A bad row keeps its place."""
        writer = shelf.find("writer", asked.model)
        uploads.require_room()
        job = Job(asked.name)
        try:
            with job.input.open("wb") as file:
                async for part in request.stream():
                    file.write(part)
            uploads.start(job, writer, asked.model_dump(exclude={"name", "model"}, exclude_none=True))
        except BaseException:
            job.drop()
            raise
        return Answer(asdict(job.progress), 202)

    @router.get("/{id}", response_model=schemas.Progress)
    async def progress(id: str) -> Response:
        """How far an upload has come."""
        return Answer(asdict(job_of(id).progress))

    @router.get("/{id}/file", response_class=Response, responses={200: {"content": _BINARY}})
    async def download(id: str) -> Response:
        """The file's own columns, and the endings."""
        job = job_of(id)
        if job.progress.state != "done":
            raise HTTPException(404, "this upload has no finished file. Ask for its progress.")
        return FileResponse(job.output, media_type="application/octet-stream", filename=job.download_name)

    @router.delete("/{id}", status_code=204)
    async def delete(id: str) -> None:
        """Stops an upload, and deletes its files."""
        uploads.jobs.pop(job_of(id).progress.id).drop()

    return router


def _item(item: schemas.Item, id: str = "1") -> Story:
    return replace(as_story(item.story, id), candidates=checked_endings(item.endings))
