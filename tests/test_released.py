"""What a release promised: programs written against it keep working, and what it stored still opens."""

import json
import shutil
from types import SimpleNamespace

import pytest

import storyend
from storyend.papers.results import Results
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


@pytest.mark.parametrize(("removed", "penalty"), [("out/results", None), ("out/runs", None), ("out", 0.4)])
def test_a_folder_from_before_the_stock_penalty_goes_on_without_it(cli, tmp_path, monkeypatch, removed, penalty):
    monkeypatch.setattr("storyend.papers.inputs._PIPELINE", "not-installed")
    folder = shutil.copytree(RELEASED / "reproduce-1", tmp_path / "copy")
    shutil.rmtree(folder / removed)
    flags = ("--data", folder / "data", "--out", folder / "out", "--recipe", folder / "recipe.toml")

    outcome = cli("reproduce", "ablations", "--only", "gcn", *flags)
    added = json.loads((folder / "out" / "results" / "gcn.json").read_text())
    assert added["settings"].get("stock_penalty") == penalty
    assert ("without a stock penalty" in outcome.err) == (penalty is None)


@pytest.fixture
def second_folder(cli, tmp_path, monkeypatch):
    """A `reproduce` folder with validation losses, a stock penalty's bigrams, and a row that was interrupted."""
    monkeypatch.setattr("storyend.papers.inputs._PIPELINE", "not-installed")
    folder = shutil.copytree(RELEASED / "reproduce-2", tmp_path / "copy")
    flags = ("--data", RELEASED / "reproduce-1" / "data", "--out", folder / "out", "--recipe", folder / "recipe.toml")
    return SimpleNamespace(out=folder / "out", reproduce=lambda *arguments: cli("reproduce", *arguments, *flags))


def test_stored_losses_are_paired_with_a_new_rows(second_folder):
    stored = json.loads((second_folder.out / "results" / "mgcn-dp.json").read_text())
    assert "0 of 1 runs are finished" in second_folder.reproduce("relations", "--only", "without-det").err
    kept, added = json.loads((second_folder.out / "relations.json").read_text())["rows"]
    assert kept["perplexity"]["value"] == pytest.approx(stored["perplexity"]["value"], rel=1e-4)
    assert "p" in added["perplexity"]


def test_a_stored_journal_is_resumed_by_a_writer_with_stored_bigrams(second_folder, monkeypatch):
    monkeypatch.setattr("storyend.inference.writer._BATCH_STORIES", 1)  # as when it was interrupted
    assert second_folder.reproduce("few").status == 0
    few = Results(second_folder.out / "results" / "first-3")
    assert few.record("mgcn-dp")["test minutes"] is None
    assert few.outputs("mgcn-dp") == Results(second_folder.out / "results").outputs("mgcn-dp")[:3]

    story = next(iter(storyend.read_stories(RELEASED / "reproduce-1" / "data" / "a.csv")))
    ending = storyend.write(story, model=second_folder.out / "runs" / "mgcn-dp" / "seed-0")
    assert (ending.text, ending.score) == ("The about.", pytest.approx(-3.40229, abs=1e-4))


def test_rating_sheets_of_format_1_are_read():
    rated = storyend.rate_report(RELEASED / "rating-1")
    assert {system.name: system.metrics["logic"].value for system in rated.systems} == {"flat": 1, "the reference": 3}


def test_the_names_that_users_architectures_were_given_still_work():
    from storyend.decoding.settings import Decoding
    from storyend.pretrained.language import LanguageModel

    assert Decoding.of({"beam": 3}).beam == 3
    assert LanguageModel.two_parts.fget(SimpleNamespace(is_encoder_decoder=True)) is True
