"""The routes under /api: parse the request, call the API, answer."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import asdict, replace
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse

from storyend.errors import NoEnding
from storyend.explanations import Explanation
from storyend.inference.batching import numbered
from storyend.inference.judge import Judge
from storyend.pretrained.extra import has_extra
from storyend.records import BadRow, Choice, Review, Story, Written
from storyend.text.stories import as_story, checked_endings
from storyend.web import schemas
from storyend.web.disconnects import while_connected
from storyend.web.guards import Answer
from storyend.web.pool import ModelPool, Served
from storyend.web.streaming import event_stream
from storyend.web.uploads import Job, Uploads

Judging = Callable[[Judge, list[Story]], Iterable[Choice | Review | BadRow]]

_REFUSALS = {
    400: "Unreadable.",
    403: "Another site's.",
    413: "Too large.",
    422: "Bad input.",
    502: "A model's own server failed.",
    503: "Busy or stopping: see Retry-After.",
}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": schemas.Problem, "description": text} for status, text in _REFUSALS.items()
}
BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
FILE_BODY = {"requestBody": {"required": True, "content": BINARY}}


def model_routes(pool: ModelPool) -> APIRouter:
    router = APIRouter(prefix="/api", responses=PROBLEMS)

    async def written(request: Request, body: schemas.WritingBody, stories: list[Story]) -> list[dict[str, Any]]:
        served_writer = pool.find("writer", body.model)
        served_judge = None if body.judge is None else pool.find("judge", body.judge)
        options = body.options()

        def work(batch: list[Story]) -> list[Written | BadRow]:
            judge = served_judge.judge() if served_judge else None
            return list(served_writer.writer().write_many(batch, judge=judge, **served_writer.write_options(options)))

        slice_size = partial(served_writer.slice_size, served_judge)
        job = served_writer.batcher.submit((body.judge, repr(options)), work, stories, slice_size)
        results = await while_connected(request, job)
        # A client that asks for a model by an alias gets the same name back.
        return [result.to_dict() | {"model": body.model or served_writer.name} for result in results]

    async def judged(request: Request, served: Served, task: Judging, stories: list[Story]) -> list[dict[str, Any]]:
        job = served.batcher.submit(task, lambda batch: list(task(served.judge(), batch)), stories, served.slice_size)
        return [result.to_dict() for result in await while_connected(request, job)]

    async def chosen(request: Request, name: str | None, stories: list[Story]) -> list[dict[str, Any]]:
        return await judged(request, pool.find("judge", name), Judge.choose_many, stories)

    async def reviewed(request: Request, name: str | None, stories: list[Story]) -> list[dict[str, Any]]:
        return await judged(request, pool.reviewer(name), Judge.review_many, stories)

    @router.get("/models")
    async def models() -> schemas.Models:
        """The models that requests may name."""
        return schemas.Models([served.described() for served in pool.served], has_extra())

    @router.post("/write", response_model=schemas.Written)
    async def write(body: schemas.Write, request: Request) -> Response:
        """Writes endings for a story, best first."""
        (result,) = await written(request, body, [as_story(body.story)])
        if not (result["endings"] or body.options().get("avoid")):
            raise NoEnding(result["warnings"][-1])
        return Answer(result)

    @router.post("/write/stream", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}})
    async def write_stream(body: schemas.Write, request: Request) -> Response:
        """One ending as server-sent events: a `text` for each piece, then `done` with the result, or `error`."""
        story = as_story(body.story)
        served_writer = pool.find("writer", body.model)
        served_judge = None if body.judge is None else pool.find("judge", body.judge)

        def start() -> Generator[str, None, Written]:
            judge = served_judge.judge() if served_judge else None
            return served_writer.writer().stream(story, judge=judge, **served_writer.write_options(body.options()))

        return await event_stream(request, served_writer, start)

    @router.post("/write/batch", response_model=schemas.WrittenBatch)
    async def write_batch(body: schemas.WriteBatch, request: Request) -> Response:
        """Result k is story k."""
        return Answer({"results": await written(request, body, list(numbered(as_story, body.stories)))})

    @router.post("/choose", response_model=schemas.Choice)
    async def choose(body: schemas.Choose, request: Request) -> Response:
        """Scores a story's endings, in the order given."""
        return Answer((await chosen(request, body.model, [_item(body)]))[0])

    @router.post("/choose/batch", response_model=schemas.ChoiceBatch)
    async def choose_batch(body: schemas.ChooseBatch, request: Request) -> Response:
        """Result k is item k."""
        return Answer({"results": await chosen(request, body.model, list(numbered(_item, body.items)))})

    @router.post("/review", response_model=schemas.Reviewed)
    async def review(body: schemas.Review, request: Request) -> Response:
        """Each ending's fit and findings, in the order given."""
        return Answer((await reviewed(request, body.model, [_unchecked_item(body)]))[0])

    @router.post("/review/batch", response_model=schemas.ReviewedBatch)
    async def review_batch(body: schemas.ReviewBatch, request: Request) -> Response:
        """Result k is item k."""
        return Answer({"results": await reviewed(request, body.model, list(numbered(_unchecked_item, body.items)))})

    @router.post(
        "/explain", response_model=Explanation, responses={200: {"content": {"image/svg+xml": {}, "text/html": {}}}}
    )
    async def explain(body: schemas.Explain, request: Request) -> Response:
        """The story's trees and clue chain, and what the writer and the judge make of each ending."""
        story = as_story(body.story)
        endings = checked_endings(body.endings) if body.endings else ()
        writer = pool.first("writer") if body.model is None else pool.find("writer", body.model)
        judge = pool.first("judge") if body.judge is None else pool.find("judge", body.judge)

        def work() -> Response:
            from storyend.inference import explaining  # imports spaCy, which no other route may need

            options = writer.write_options({}) if writer else {}
            explanation = explaining.explain(
                story, endings, writer.writer() if writer else None, judge.judge() if judge else None, **options
            )
            if body.format == "svg":
                return Response(explanation.to_svg(), media_type="image/svg+xml")
            if body.format == "html":
                return Response(explanation.to_html(), media_type="text/html")
            return Answer(explanation.to_dict())

        batcher = (writer or judge or pool.served[0]).batcher
        return await while_connected(request, batcher.run(work))

    return router


def upload_routes(pool: ModelPool, uploads: Uploads) -> APIRouter:
    lost = {"model": schemas.Problem, "description": "No such upload, or not finished."}
    router = APIRouter(prefix="/api/uploads", responses=PROBLEMS | {404: lost})

    def job_of(id: str) -> Job:
        if id not in uploads.jobs:
            raise HTTPException(404, "the server no longer has this upload. Send the file again.")
        return uploads.jobs[id]

    @router.post("", status_code=202, response_model=schemas.Progress, openapi_extra=FILE_BODY)
    async def upload(query: Annotated[schemas.Upload, Query()], request: Request) -> Response:
        """Starts writing or reviewing the endings of a file, which is the body. A bad row keeps its place."""
        served = pool.reviewer(query.model) if query.task == "review" else pool.find("writer", query.model)
        options = query.options()
        uploads.require_room()
        job = Job(query.name, query.task)
        try:
            with job.input.open("wb") as file:
                async for part in request.stream():
                    file.write(part)
            uploads.start(job, served, options)
        except BaseException:
            job.drop()
            raise
        return Answer(asdict(job.progress), 202)

    @router.get("/{id}", response_model=schemas.Progress)
    async def progress(id: str) -> Response:
        """How far an upload has come."""
        return Answer(asdict(job_of(id).progress))

    @router.get("/{id}/file", response_class=Response, responses={200: {"content": BINARY}})
    async def download(id: str) -> Response:
        """The file's own columns, and the endings or their reviews."""
        job = job_of(id)
        if job.progress.state != "done":
            raise HTTPException(404, "this upload has no finished file. Ask for its progress.")
        return FileResponse(job.output, media_type="application/octet-stream", filename=job.download_name)

    @router.delete("/{id}", status_code=204)
    async def delete(id: str) -> None:
        """Stops an upload, and deletes its files."""
        uploads.jobs.pop(job_of(id).progress.id).drop()

    return router


def _unchecked_item(item: schemas.Item, id: str = "1") -> Story:
    return replace(as_story(item.story, id), candidates=tuple(item.endings))


def _item(item: schemas.Item, id: str = "1") -> Story:
    return replace(as_story(item.story, id), candidates=checked_endings(item.endings))
