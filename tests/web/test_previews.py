"""The routes that the page alone needs: previews, workbooks and loading a model."""

import io
import json
from pathlib import Path

import openpyxl
import pytest
from fastapi.testclient import TestClient

from storyend.sources.base import LoadOptions
from storyend.web.app import create_app
from storyend.web.pool import ModelPool
from storyend.web.uploads import Uploads
from tests import toys

CASES = toys.ROOT / "tests" / "files" / "cases"
TWO = [("Ann", "She won."), ("Bo", "He lost it.")]


@pytest.fixture(scope="module")
def client():
    pool = ModelPool([lambda story: "The end came."], LoadOptions(), queue=1)
    yield TestClient(create_app(pool, Uploads()), base_url="http://localhost")
    pool.close(1)


def preview(client, file, **options):
    name, content = (file.name, file.read_bytes()) if isinstance(file, Path) else ("paste.txt", file.encode())
    return client.post("/api/preview", params={"name": name, **options}, content=content).json()


def pupils(client, file, **options):
    return [(row["name"], row["text"]) for row in preview(client, file, holds="endings", **options)["rows"]]


@pytest.mark.parametrize(
    ("paste", "expected"),
    [
        ("Ann\tShe won.\nBo\tHe lost it.", TWO),
        ("Pupil\tMy ending\nAnn\tShe won.\nBo\tHe lost it.", TWO),
        ("Name,Ending\nAnn,She won.\nBo,He lost it.", TWO),
        ("Name\tEnding\nAnn\tShe won.\nName\tEnding\nBo\tHe lost it.", TWO),
        ("Ann\tShe won.\tA much longer remark.\nBo\tHe lost it.\tSee me after class.", TWO),
        ("Time\tYour name\tHow does it end?\n9:00\tAnn\tShe won.\n9:01\tBo\tHe lost it.", TWO),
        ("1\tAnn\tLee\tShe won.", [("Ann Lee", "She won.")]),
        ("Ann B.\t\nBo\tHe lost it.", [("Ann B.", ""), TWO[1]]),
        ("Ann\t", [("Ann", "")]),
        ("Ann\tShe won.\nBo\tHe lost it.\nIt rained.", [*TWO, ("", "It rained.")]),
        ('Ann\t"She won.\nShe ""wept""."\nBo\tHe lost it.', [("Ann", 'She won.\nShe "wept".'), TWO[1]]),
        ('Ann\t"Run, she said.\nBo\tHe said no."', [("Ann", '"Run, she said.'), ("Bo", 'He said no."')]),
        ('She won, and went home.\n\n"Oh no!"', [("", "She won, and went home."), ("", '"Oh no!"')]),
    ],
)
def test_a_paste_gives_each_pupil_their_own_ending(client, paste, expected):
    assert pupils(client, paste) == expected


def test_a_paste_and_a_workbook_of_the_same_cells_are_read_alike(client, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Wer", "Schluss", "Note"], ["Ann", "She won.\nShe wept.", 1], ["Bo", None, 2]):
        book.active.append(row)
    book.save(tmp_path / "class.xlsx")
    paste = 'Wer\tSchluss\tNote\nAnn\t"She won.\nShe wept."\t1\nBo\t\t2'
    for file in (paste, tmp_path / "class.xlsx"):
        assert pupils(client, file, header=True) == [("Ann", "She won.\nShe wept."), ("Bo", "")]
        assert pupils(client, file, header=True, name_column="Note", ending_column="Wer") == [("1", "Ann"), ("2", "Bo")]


@pytest.mark.parametrize(
    ("name", "column", "sound", "bad"),
    [
        ("class5b.xlsx", "Story", 29, 1),
        ("euro.csv", "Text", 8, 0),
        ("gaps.xlsx", "Story", 10, 20),
        ("infosheet.xlsx", "Text", 3, 0),
        ("label.xlsx", "Story", 3, 0),
        ("ragged.csv", "story", 1, 1),
        ("sep.csv", "Text", 1, 0),
        ("sepline.csv", "Text", 1, 0),
    ],
)
def test_an_upload_does_what_its_preview_says(client, name, column, sound, bad):
    seen = preview(client, CASES / name)
    bad_rows = [{"number": row["number"], "reason": row["error"]} for row in seen["rows"] if row["error"]]
    assert (seen["text_columns"], seen["total"], len(bad_rows)) == ([column], sound + bad, bad)
    query = {"name": name, **seen["options"]}
    job = client.post("/api/uploads", params=query, content=(CASES / name).read_bytes()).json()
    while job["state"] in ("waiting", "running"):
        job = client.get(f"/api/uploads/{job['id']}").json()
    assert (job["summary"].startswith(f"{sound} ending"), job["skipped_rows"]) == (True, bad_rows)


def test_a_sheet_that_cannot_be_read_still_shows_the_others(client):
    seen = preview(client, CASES / "infosheet.xlsx", sheet="Sheet")
    assert (seen["sheets"], "no column of stories" in seen["error"]) == (["Sheet", "Stories"], True)
    assert "no column Z" in preview(client, "Ann\tShe won.", holds="endings", ending_column="Z")["error"]


def test_a_workbook_holds_no_formula_and_no_broken_character(client):
    table = {"columns": ["=a", "b\ud800"], "rows": [["=1+1", 0.5], [None, 2]]}
    answer = client.post("/api/workbook", content=json.dumps(table), headers={"Content-Type": "application/json"})
    sheet = openpyxl.load_workbook(io.BytesIO(answer.content)).active
    assert list(sheet.values) == [("=a", "b"), ("=1+1", 0.5), (None, 2)]
    assert (sheet["A1"].data_type, sheet["A2"].data_type) == ("s", "s")


def test_only_a_served_model_can_be_loaded(client):
    assert client.post("/api/models/load", json={"kind": "writer"}).text == "event: done\ndata: {}\n\n"
    assert client.post("/api/models/load", json={"kind": "writer", "model": "hf:gpt2"}).status_code == 422
