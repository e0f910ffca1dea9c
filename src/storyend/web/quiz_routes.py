"""The routes that make a quiz, and turn one into a file."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from storyend.api.quizzes import require_items
from storyend.errors import StoryEndError
from storyend.files.sinks import Sink
from storyend.inference.batching import numbered
from storyend.options import Steering
from storyend.quizzes.items import RULES, Quiz, QuizItem, SkippedStory
from storyend.quizzes.making import QuizMaker, with_last_sentence_as_ending
from storyend.quizzes.options import QuizOptions
from storyend.quizzes.saving import save_quiz
from storyend.records import Story
from storyend.text.stories import as_story
from storyend.web import quiz_schemas
from storyend.web.disconnects import while_connected
from storyend.web.guards import Answer
from storyend.web.pool import ModelPool, Served
from storyend.web.routes import BINARY, PROBLEMS

_FILE: dict[int | str, dict[str, Any]] = {200: {"content": BINARY}}
_NO_CHAT = "For better ones, use a chat model, such as the storyteller."


def quiz_routes(pool: ModelPool) -> APIRouter:
    router = APIRouter(prefix="/api/quiz", responses=PROBLEMS)

    @router.post("", response_model=quiz_schemas.Quiz, responses=_FILE)
    async def quiz(body: quiz_schemas.MakeQuiz, request: Request) -> Response:
        """Makes a "pick the right ending" item of each finished story."""
        stories = list(numbered(_finished_story, body.stories))
        options = QuizOptions.given(body.model_dump(include=set(QuizOptions.names())))
        writer, judge = _writer(pool, body.model), pool.reviewer(body.judge)
        ban = (*judge.steering.ban, *(body.ban or ()))
        steering = Steering.given({"ban": ban, "for_children": judge.steering.for_children or body.for_children})

        def maker() -> QuizMaker:
            chat = writer.writer().loaded.chat_writer() if writer else None
            return QuizMaker(chat, judge.judge(), options, steering)

        def work(batch: list[Story]) -> list[QuizItem | SkippedStory]:
            return [maker().item(story, stories) for story in batch]

        job = (writer or judge).batcher.submit(object(), work, stories, lambda: 1)
        results = await while_connected(request, job)
        made = maker().quiz(results, _NO_CHAT)
        if body.format == "json":
            return Answer(made.to_dict())
        require_items(made)
        return await run_in_threadpool(_download, made, body.format)

    @router.post("/file", response_class=Response, responses=_FILE)
    def quiz_file(body: quiz_schemas.QuizFile) -> Response:
        """A quiz that was made already, as a file. No model runs."""
        if not body.quiz.items:
            raise StoryEndError("the quiz has no items. Send at least one.")
        return _download(body.record(), body.format)

    return router


def _finished_story(given: str | list[str] | quiz_schemas.FinishedStory, id: str) -> Story:
    if not isinstance(given, quiz_schemas.FinishedStory):
        return with_last_sentence_as_ending(as_story(given, id))
    story = as_story(given.story, given.id or id)
    return with_last_sentence_as_ending(story) if given.ending is None else replace(story, ending=given.ending.strip())


def _writer(pool: ModelPool, name: str | None) -> Served | None:
    """Without a name, the first chat model, if there is one."""
    if name is not None:
        return None if name == RULES else pool.find("writer", name)
    for served in pool.served:
        if served.kind == "writer" and served.is_chat_model():
            return served
    return None


def _download(quiz: Quiz, format: str) -> Response:
    name = "quiz.txt" if format == "text" else f"quiz.{format}"
    with TemporaryDirectory(prefix="storyend-") as folder:
        path = Path(folder, name)
        save_quiz(Sink(path, format), quiz)
        content = path.read_bytes()
    # A table has no place for the stories that were left out.
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Skipped-Stories": str(len(quiz.skipped))}
    return Response(content, media_type="application/octet-stream", headers=headers)
