"""What a release promised: programs written against it keep working, and what it stored still opens."""

import json
import shutil
from types import SimpleNamespace

import pytest

import storyend
from tests import toys
from tests.conftest import QUICK
from tests.surface import surface

RELEASED = toys.ROOT / "tests" / "released"
CHECKPOINTS = RELEASED / "checkpoint-1"
RESULTS = json.loads((CHECKPOINTS / "results.json").read_text())


def test_the_public_api_has_lost_nothing_and_is_all_listed():
    listed, now = set((RELEASED / "api.txt").read_text().splitlines()), surface()
    assert listed - now == set(), "a program that uses these would break"
    assert now - listed == set(), "record these with: python -m tests.surface > tests/released/api.txt"


def test_a_writer_of_format_1_writes_as_it_did():
    ending = storyend.write(toys.cloze_items()[0].sentences, model=CHECKPOINTS / "mgcn-dp")
    assert [ending.text, pytest.approx(ending.score, abs=1e-4)] == RESULTS["mgcn-dp"]


@pytest.mark.parametrize("name", ["logic", "hepa", "ending-only"])
def test_a_judge_of_format_1_scores_as_it_did(name):
    choice = storyend.choose(toys.cloze_items()[0], model=CHECKPOINTS / name)
    assert [ending.score for ending in choice.endings] == pytest.approx(RESULTS[name], abs=1e-3)


def test_a_run_of_format_1_resumes_and_its_models_are_built_on(cloze, nli, tmp_path, caplog):
    folder = shutil.copytree(CHECKPOINTS / "hepa", tmp_path / "hepa")
    with caplog.at_level("INFO", "storyend"):
        trained = storyend.train("hepa", cloze, out=folder, resume=True, width=4, word_width=4, epochs=3, **QUICK)
    assert ("resuming from step 6" in caplog.text, trained.steps) == (True, 9)
    assert storyend.train("esim", nli, out=tmp_path / "esim", from_=CHECKPOINTS / "esim", max_steps=1).steps == 1


def test_a_reproduce_folder_of_format_1_keeps_its_rows_and_is_built_on(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("storyend.papers.inputs._PIPELINE", "not-installed")
    folder = shutil.copytree(RELEASED / "reproduce-1", tmp_path / "copy")
    flags = ("--data", folder / "data", "--out", folder / "out", "--recipe", folder / "recipe.toml")
    stored = json.loads((folder / "out" / "results" / "mgcn-dp.json").read_text())

    outcome = cli("reproduce", "relations", "--only", "mgcn-dp", "--only", "without-det", *flags)
    assert "1 of 2 runs are finished" in outcome.err
    assert "validation:" not in outcome.err, "the stored model was trained again"
    kept, _ = json.loads((folder / "out" / "relations.json").read_text())["rows"]
    assert kept["figures"]["bleu2"]["value"] == stored["figures"]["bleu2"]["value"]
    assert "| ending only |" in cli("reproduce", "judges", "--only", "ending-only", *flags).out


def test_rating_sheets_of_format_1_are_read():
    rated = storyend.rate_report(RELEASED / "rating-1")
    assert {system.name: system.metrics["logic"].value for system in rated.systems} == {"flat": 1, "the reference": 3}


def test_the_names_that_users_architectures_were_given_still_work():
    from storyend.decoding.settings import Decoding
    from storyend.pretrained.language import LanguageModel

    assert Decoding.of({"beam": 3}).beam == 3
    assert LanguageModel.two_parts.fget(SimpleNamespace(is_encoder_decoder=True)) is True
