"""The example of docs/own-model.md, used as that page uses it."""

import json

import pytest

import storyend
from storyend.contract import check_contract
from tests import toys
from tests.conftest import QUICK

PACKAGE = toys.EXAMPLES / "own_model"
SMALL = {"width": 16, "hidden": 24}


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    monkeypatch.syspath_prepend(PACKAGE)


def test_it_keeps_the_contract():
    from bag_writer import BagWriter

    check_contract(BagWriter, SMALL | {"dropout": 0}, list(storyend.read_stories(toys.EXAMPLES / "stories.csv"))[:4])


def test_it_trains_and_is_scored(cli, roc, tmp_path):
    assert (
        cli("train", "bag_writer:BagWriter", "--train", roc, "--out", tmp_path, *toys.flags(SMALL | QUICK)).status == 0
    )
    assert cli("evaluate", "--data", roc, "--model", tmp_path).refuses("--plugin bag_writer")
    report = json.loads(
        cli("evaluate", "--data", roc, "--model", tmp_path, "--plugin", "bag_writer", "--format", "json").out
    )
    assert report["systems"][0]["metrics"]["bleu2"]["value"] > 30


def test_the_page_shows_the_example_as_it_is():
    page = (toys.ROOT / "docs" / "own-model.md").read_text(encoding="utf-8")
    assert (PACKAGE / "bag_writer" / "__init__.py").read_text(encoding="utf-8") in page
    assert (PACKAGE / "row.toml").read_text(encoding="utf-8") in page
