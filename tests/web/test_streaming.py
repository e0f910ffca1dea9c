"""A model on the user's server, behind storyend's own: streaming, steering and failures."""

import json
import threading
import time

import pytest

from storyend.options import EngineOptions
from storyend.sources.base import LoadOptions
from storyend.web.pool import ModelPool
from tests.stand_in import Reply, Status, prompt_of, stand_in
from tests.web.conftest import serving

pytest.importorskip("openai")
STORY = "Ines left the gate open. The goat was gone by noon."
ENDING = "She found it asleep in the warm bakery."


@pytest.fixture(scope="module")
def upstream():
    with stand_in([ENDING]) as server:
        yield server


@pytest.fixture(scope="module")
def client(upstream, tmp_path_factory):
    flags = ("--model", "openai:big", "--base-url", upstream.url)
    with serving(tmp_path_factory.mktemp("streaming") / "log", *flags) as server:
        yield server.client


def script(upstream, *answers):
    upstream.script, upstream.bodies = answers, []


def events(response):
    lines = filter(None, response.iter_lines())
    for name, data in zip(lines, lines, strict=True):
        yield name.removeprefix("event: "), json.loads(data.removeprefix("data: "))


def test_pieces_arrive_before_the_model_has_finished(client, upstream):
    seen = threading.Event()
    script(upstream, Reply(ENDING, pause=seen))
    with client.stream("POST", "/api/write/stream", json={"story": STORY, "instruction": "a twist"}) as response:
        received = []
        for event in events(response):
            received.append(event)
            seen.set()
    *pieces, (last, result) = received
    assert "".join(data["text"] for _, data in pieces) == ENDING
    assert (last, result["endings"][0]["text"], result["model"]) == ("done", ENDING, "openai:big")
    assert "a twist" in upstream.prompts()[0]


def test_the_servers_ban_holds_beside_the_requests(upstream, tmp_path):
    script(upstream, "A WOLF had it.", "A fox had it.", ENDING)
    with serving(tmp_path / "log", "--model", "openai:big", "--base-url", upstream.url, "--ban", "wolf") as server:
        *pieces, _ = events(server.client.post("/api/write/stream", json={"story": STORY, "ban": ["fox"]}))
    assert pieces == [("text", {"text": ENDING})]


def test_a_failure_is_a_status_before_the_first_piece_and_an_event_after_it(client, upstream):
    script(upstream, Status(404))
    for route in ("/api/write", "/api/write/stream"):
        assert client.post(route, json={"story": STORY}).status_code == 502
    assert client.post("/api/write/stream", json={"story": STORY, "n": 2}).status_code == 422
    script(upstream, Reply(ENDING, finish=None), Status(404))
    *_, (last, problem) = events(client.post("/api/write/stream", json={"story": STORY}))
    assert (last, "has no model big" in problem["detail"]) == ("error", True)


@pytest.mark.parametrize("key", ["prompt", "examples", "base_url", "concurrency"])
def test_a_request_names_no_file_address_or_template(client, key):
    assert f"no key named {key}" in client.post("/api/write", json={"story": STORY, key: "x"}).json()["detail"]


def test_an_upload_keeps_the_other_endings_when_one_story_gets_none(client, upstream):
    upstream.script = lambda body: "" if "Bo fell" in prompt_of(body) else ENDING
    progress = client.post("/api/uploads?name=two.csv", content=b"story\nAnn fell.\nBo fell.\n").json()
    while progress["state"] in ("waiting", "running"):
        time.sleep(0.05)
        progress = client.get(f"/api/uploads/{progress['id']}").json()
    assert (progress["state"], "1 of 2 stories have no ending" in progress["warnings"][0]) == ("done", True)
    assert client.get(f"/api/uploads/{progress['id']}/file").text.count(ENDING) == 1


def test_the_default_models_list_compact_and_still_answer_to_best(upstream, monkeypatch):
    monkeypatch.setenv("STORYEND_WRITER", "openai:big")
    pool = ModelPool([], LoadOptions(engine=EngineOptions(base_url=upstream.url)), queue=1)
    writers = [served.name for served in pool.served if served.kind == "writer"]
    pool.close(1)
    assert (writers[0], "storyteller" in writers, "best" in writers) == ("openai:big", True, False)
    assert pool.find("writer", "best").name == "compact"
