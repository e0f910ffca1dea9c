"""The source of docs/contributing.md, from outside the package."""

import json
import re
import sys

import pytest

from storyend.sources.table import SOURCES
from tests import toys

STORY = "Ann fell. She got up."
ECHO = ("--model", "echo:2", "--plugin", "echo")


@pytest.fixture(autouse=True)
def echo_module(tmp_path, monkeypatch):
    page = (toys.ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")
    example = re.search(r"## Add a source of models.*?```python\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "echo.py").write_text(example, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    SOURCES.pop("echo", None)
    sys.modules.pop("echo", None)


def test_it_writes_once_its_plugin_is_named(cli):
    assert cli("write", STORY, "--model", "echo:2").refuses("no model named echo:2")
    assert cli("write", STORY, "--model", "echo:2", "--plugin", "ecko").refuses("plugin ecko cannot be imported")
    assert cli("write", STORY, *ECHO).out == "She got up.\n"


def test_it_is_scored(cli, roc):
    report = json.loads(cli("evaluate", "--data", roc, *ECHO, "--format", "json").out)
    assert report["systems"][0]["name"] == "echo:2"
    assert 0 < report["systems"][0]["metrics"]["bleu1"]["value"] < 100


def test_what_it_cannot_do_is_refused_by_name(cli):
    assert cli("write", STORY, *ECHO, "--temperature", 2).refuses("echo:2 does not support --temperature")
    assert cli("choose", STORY, "-e", "She left.", *ECHO).refuses("echo:2 is a writer, and a judge is wanted")
