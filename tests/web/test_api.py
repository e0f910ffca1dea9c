import asyncio
import io
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import openpyxl
import pytest

import storyend
from storyend.sources.base import LoadOptions
from storyend.web.app import create_app
from storyend.web.batching import Batcher
from storyend.web.pool import ModelPool
from storyend.web.uploads import Uploads
from tests import toys
from tests.web.conftest import serving

ENDINGS = ["She had to start again.", "She won first prize."]


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(own) for key, own in value.items()}
    if isinstance(value, list):
        return list(map(rounded, value))
    return pytest.approx(value, abs=2e-4) if isinstance(value, float) else value


def uploaded(client, name, content, **options):
    job = client.post("/api/uploads", params={"name": name, **options}, content=content).json()
    while job["state"] in ("waiting", "running"):
        time.sleep(0.05)
        job = client.get(f"/api/uploads/{job['id']}").json()
    return job


def test_the_routes_answer_as_the_library_does(server):
    def post(route, **body):
        return server.client.post(f"/api/{route}", json=body).json()

    written = [own.to_dict() for own in storyend.load_writer().write_many([toys.MARA, "Bo fell."], n=2)]
    choice = storyend.choose(toys.MARA, ENDINGS).to_dict()
    assert post("write", story=toys.MARA, n=2) == rounded(written[0])
    assert post("write/batch", stories=[toys.MARA, ["Bo fell."]], n=2) == rounded({"results": written})
    assert post("choose", story=toys.MARA, endings=ENDINGS) == rounded(choice)
    assert post("choose/batch", items=[{"story": toys.MARA, "endings": ENDINGS}]) == rounded({"results": [choice]})
    assert post("explain", story=toys.MARA) == rounded(storyend.explain(toys.MARA).to_dict())
    assert post("write", story=toys.MARA, judge="logic")["judge"] == "logic"
    assert [own["kind"] for own in server.client.get("/api/models").json()["models"]] == ["writer", "writer", "judge"]


def test_review_answers_as_the_library_does_and_keeps_a_bad_endings_place(server):
    item = {"story": toys.MARA, "endings": [ENDINGS[0], "", "!!!"]}
    expected = storyend.review(toys.MARA, item["endings"], model="logic").to_dict()
    assert expected["endings"][1] == {"text": "", "fit": None, "findings": [], "error": "There is no ending here."}
    assert server.client.post("/api/review", json=item).json() == rounded(expected)
    assert server.client.post("/api/review/batch", json={"items": [item]}).json() == rounded({"results": [expected]})
    assert server.client.post("/api/review", json=item | {"endings": []}).status_code == 422
    assert server.client.post("/api/review", json=item | {"model": "mgcn-dp"}).status_code == 422


def test_an_uploaded_class_is_reviewed(server):
    content = b"Pupil,Answer\nAiko,She had to start again.\nIvo,asdf qwer zxcv\n"
    job = uploaded(server.client, "class.csv", content, task="review", story=toys.MARA, ending_column="Answer")
    lines = server.client.get(f"/api/uploads/{job['id']}/file").content.decode("utf-8-sig").splitlines()
    assert lines[0] == "Pupil,Answer,fit,findings,sentence,feedback,warnings,error"
    assert lines[2].startswith("Ivo,asdf qwer zxcv,0.0,nonsense,")


def test_clients_at_once_each_get_their_own_answer(server):
    stories = [str(story) for story in toys.stories()[:12]]

    def ending(story):
        return server.client.post("/api/write", json={"story": story}).json()["endings"][0]["text"]

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(ending, stories)) == [storyend.write(story).text for story in stories]


@pytest.mark.parametrize(
    ("route", "body", "said"),
    [
        ("write", b'{"story": " "}', "empty"),
        ("write", b'{"story": "A.", "colour": 1}', "no key named colour"),
        ("write", b'{"story": "A.", "n": 65}', "64"),
        ("write", b'{"story": "A.", "temperature": NaN}', "temperature"),
        ("write", b'{"story": "A.", "model": "../src/storyend/bundled/mgcn-dp"}', "no writer named"),
        ("write", b'{"story": "A.", "judge": "hf:gpt2"}', "no judge named"),
        ("write", b'{"story": "A.", "model": "\\ud800"}', "no writer named"),
        ("write", b'{"story": "A.", "decode": "greedy", "n": 2}', "greedy"),
        ("write", b"[" * 100_000, "body"),
        ("write", b"\xff", "body"),
        ("write/batch", b'{"stories": ["A.", ""]}', "story 2"),
        ("choose", b'{"story": "A.", "endings": "B."}', "endings"),
        ("explain", b'{"story": "A.", "endings": [""]}', "ending 1"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_gets_a_reason(server, route, body, said):
    answer = server.client.post(f"/api/{route}", content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code in (400, 422)
    assert said in answer.json()["detail"]


def test_other_hosts_and_origins_need_allowing(server):
    def status(**headers):
        return server.client.post("/api/choose", json={"story": "A.", "endings": ["B."]}, headers=headers).status_code

    assert server.url.startswith("http://127.0.0.1:")
    assert [status(Host=host) for host in ("other.test", "localhost.other.test", "school.test:80")] == [400, 400, 200]
    assert [status(Origin=own) for own in ("http://other.test", "null", "http://friend.test", server.url)] == [
        403,
        403,
        200,
        200,
    ]


@pytest.mark.parametrize(("route", "most"), [("/api/write", 10**6), ("/api/uploads?name=a.csv", 10**7)])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused_before_it_has_all_come(server, route, most, chunked):
    size = "Transfer-Encoding: chunked" if chunked else f"Content-Length: {most + 1}"
    head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n{size}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", server.client.base_url.port), timeout=60) as connection:
        connection.sendall(head.encode() + (b"%x\r\n" % (2 * most) + b" " * (most + 1)) * chunked)
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_an_upload_comes_back_with_endings_and_no_formula(server):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in (["story", "note"], [toys.MARA, "x"], ["", "no story"]):
        book.active.append(row)
    book.active["B2"].value, book.active["B2"].data_type = "=1+1", "s"
    book.save(content)
    job = uploaded(server.client, "../<b>class</b>.xlsx", content.getvalue())
    assert (job["state"], job["done"], job["total"]) == ("done", 2, 2)
    assert (job["skipped"], job["summary"].partition(".")[0]) == (1, "1 ending written, 1 row skipped")
    assert job["warnings"][0].startswith("skipped b>.xlsx, row 3")
    sheet = openpyxl.load_workbook(io.BytesIO(server.client.get(f"/api/uploads/{job['id']}/file").content)).active
    assert (sheet["B2"].value, sheet["B2"].data_type, sheet["D2"].value) == (
        "=1+1",
        "s",
        storyend.write(toys.MARA).text,
    )
    assert server.client.delete(f"/api/uploads/{job['id']}").status_code == 204
    assert server.client.get(f"/api/uploads/{job['id']}/file").status_code == 404

    job = uploaded(server.client, "a.csv", b"story,note\nBo fell.,=1+1\n")
    assert "'=1+1" in server.client.get(f"/api/uploads/{job['id']}/file").text


def test_an_upload_that_cannot_be_read_is_named_by_its_own_name(server):
    assert uploaded(server.client, "mine.xlsx", b"PK\x03\x04 broken")["error"].startswith("mine.xlsx is a damaged")
    assert server.client.post("/api/uploads?name=a.csv.gz", content=b"x").status_code == 422


def test_no_request_that_the_description_allows_gets_a_500(tiny_writer, tiny_judge, tmp_path):
    with serving(tmp_path / "log", "--model", tiny_writer, "--model", tiny_judge) as own:
        checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        flags = ["--checks", checks, "--max-examples", "15", "--seed", "0", "--phases", "examples,coverage,fuzzing"]
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{own.url}/openapi.json", *flags]
        outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert outcome.returncode == 0, outcome.stdout[-4000:] + outcome.stderr[-2000:]
        routes = own.client.get("/openapi.json").json()["paths"].values()
        assert f"Tested: {sum(map(len, routes))}" in outcome.stdout

        # The same server has now met much bad input. It logs none of it, nor a story, and ends cleanly.
        uploaded(own.client, "Zebedee.csv", b"story,x\nZebedee fell.,1\n,Zebedee\n")
        own.client.post("/api/write", json={"story": "Zebedee fell."})
        own.process.send_signal(signal.SIGINT)
        assert (own.process.stderr.read(), (tmp_path / "log").read_text(), own.process.wait()) == ("", "", 0)


def test_waiting_requests_run_as_one_batch_and_a_bad_one_fails_alone():
    entered, release, batches = threading.Event(), threading.Event(), []

    def work(items):
        batches.append(items)
        entered.set()
        release.wait()
        if "bad" in items:
            raise storyend.StoryEndError("bad")
        return [item.upper() for item in items]

    async def clients():
        batcher = Batcher(8)
        first = asyncio.create_task(batcher.submit("k", work, ["a"]))
        await asyncio.to_thread(entered.wait)
        rest = [asyncio.create_task(batcher.submit("k", work, [item])) for item in ("b", "bad", "c")]
        await asyncio.sleep(0)
        release.set()
        return await asyncio.gather(first, *rest, return_exceptions=True)

    a, b, bad, c = asyncio.run(clients())
    assert (a, b, c, type(bad)) == (["A"], ["B"], ["C"], storyend.StoryEndError)
    assert batches[:2] == [["a"], ["b", "bad", "c"]]


def test_a_full_queue_answers_503_with_retry_after(tiny_writer):
    pool = ModelPool([tiny_writer], LoadOptions("cpu"), queue=1)
    entered, release = threading.Event(), threading.Event()

    def hold(items):
        entered.set()
        release.wait()
        return items

    async def clients():
        batcher = pool.served[0].batcher
        held = [asyncio.create_task(batcher.submit("k", hold, [1]))]
        await asyncio.to_thread(entered.wait)
        held.append(asyncio.create_task(batcher.submit("k", hold, [2])))
        await asyncio.sleep(0)
        transport = httpx.ASGITransport(create_app(pool, Uploads()))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            busy = await client.post("/api/write", json={"story": "Ann built a kite."})
            release.set()
            await asyncio.gather(*held)
            return busy, await client.post("/api/write", json={"story": "Ann built a kite."})

    busy, later = asyncio.run(clients())
    assert (busy.status_code, busy.headers["Retry-After"].isdigit(), later.status_code) == (503, True, 200)


def test_a_port_that_is_taken_is_refused(server, cli):
    assert cli("serve", "--port", server.client.base_url.port).refuses("--port")
    assert cli("serve", "--port", 0, "--model", "parser").refuses("neither writes nor judges")
