"""Quizzes over HTTP, with one stand-in as both the writer and the judge."""

import pytest

import storyend
from tests.quizzes.stories import STORIES, rewriter_and_judge
from tests.stand_in import Status, prompt_of, stand_in
from tests.web.conftest import serving

pytest.importorskip("openai")


def script(body):
    return Status(400) if "broken" in prompt_of(body) else rewriter_and_judge(body)


@pytest.fixture(scope="module")
def upstream():
    with stand_in(script) as server:
        yield server


@pytest.fixture(scope="module")
def client(upstream, tmp_path_factory):
    flags = ("--model", "openai:big", "--base-url", upstream.url, "--ban", "plane")
    with serving(tmp_path_factory.mktemp("quiz") / "log", *flags) as server:
        yield server.client


def test_the_route_gives_what_python_does_under_the_servers_ban(client, upstream):
    answer = client.post("/api/quiz", json={"stories": STORIES, "seed": 3})
    options = {"model": "openai:big", "judge": "openai:big", "base_url": upstream.url}
    assert answer.json() == storyend.quiz(STORIES, seed=3, ban=["plane"], **options).to_dict()
    assert ("grey kite" in answer.text, "plane" in answer.text) == (True, False)


@pytest.mark.parametrize("format", ["text", "html", "gift", "csv", "jsonl"])
def test_a_quiz_becomes_a_file_without_the_model(client, upstream, format):
    request = {"stories": [f"{STORIES[0]['story']} {STORIES[0]['ending']}", "It has one sentence."]}
    direct = client.post("/api/quiz", json=request | {"format": format})
    quiz = client.post("/api/quiz", json=request).json()
    asked = len(upstream.bodies)
    later = client.post("/api/quiz/file", json={"quiz": quiz, "format": format})
    assert (later.content, len(upstream.bodies), later.headers["Skipped-Stories"]) == (direct.content, asked, "1")
    assert "The goats ran into the bakery." in later.text


@pytest.mark.parametrize(
    ("change", "status", "phrase"),
    [
        ({"stories": []}, 422, "stories"),
        ({"stories": [" "]}, 422, "empty"),
        ({"choices": 5}, 422, "choices"),
        ({"model": "./folder"}, 422, "no writer named"),
        ({"output": "quiz.csv"}, 422, "output"),
        ({"stories": ["It has one sentence."], "format": "gift"}, 422, "no story gave a sound item"),
        ({"stories": ["The lamp was broken. Night fell."]}, 502, "400"),
    ],
)
def test_a_bad_request_is_told_why(client, change, status, phrase):
    answer = client.post("/api/quiz", json={"stories": STORIES} | change)
    assert (answer.status_code, phrase in answer.json()["detail"]) == (status, True), answer.text


def test_an_edited_quiz_must_keep_one_key(client):
    quiz = client.post("/api/quiz", json={"stories": STORIES[:1], "model": "rules"}).json()
    quiz["items"][0]["label"] = 3 - quiz["items"][0]["label"]
    answer = client.post("/api/quiz/file", json={"quiz": quiz, "format": "html"})
    assert (answer.status_code, "label must be its number" in answer.json()["detail"]) == (422, True)
