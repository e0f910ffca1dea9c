"""What the server promises whoever runs it: its bans hold, and its log has its own faults but nobody's rows."""

import logging
from contextlib import contextmanager
from itertools import cycle

from fastapi.testclient import TestClient

from storyend.options import Request
from storyend.sources.base import LoadOptions
from storyend.web.app import create_app
from storyend.web.pool import ModelPool
from storyend.web.uploads import Uploads

STORY = "Ann had hens. A fox came."


@contextmanager
def serving(writer, **steering):
    pool = ModelPool([writer], LoadOptions(), queue=1, steering_for_all=Request.given(steering))
    try:
        yield TestClient(create_app(pool, Uploads()), base_url="http://localhost")
    finally:
        pool.close(1)


def uploaded(writer, content):
    with serving(writer) as client:
        job = client.post("/api/uploads", params={"name": "class.csv"}, content=content).json()
        while job["state"] in ("waiting", "running"):
            job = client.get(f"/api/uploads/{job['id']}").json()
    return job


def test_an_explained_ending_heeds_the_servers_bans():
    endings = cycle(["The wolf won.", "The hens were safe."])
    with serving(lambda story: next(endings), ban=["wolf"]) as client:
        explained = client.post("/api/explain", json={"story": STORY}).json()
    assert [ending["text"] for ending in explained["endings"]] == ["The hens were safe."]


def test_a_crash_is_the_servers_fault_and_is_logged_without_the_story(caplog):
    def crashing(story):
        raise MemoryError(story)

    job = uploaded(crashing, f"story\n{STORY}\n")
    assert job["error"].startswith("the server failed")
    assert ("MemoryError" in caplog.text, "in crashing" in caplog.text, "hens" in caplog.text) == (True, True, False)


def test_an_uploads_notes_reach_the_page_and_not_a_programs_own_log(caplog):
    caplog.set_level(logging.INFO, "storyend")
    job = uploaded(lambda story: "It left.", f"id,story\n1,{STORY}\n2,\n")
    assert job["warnings"][0].startswith("skipped class.csv, row 3")
    assert (caplog.messages, caplog.handler.filters) == ([], [])
