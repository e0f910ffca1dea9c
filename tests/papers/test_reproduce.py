import json
import math
import shutil

import pytest

import storyend
from storyend.models.table import architecture_class
from storyend.papers.inputs import find_inputs
from storyend.papers.recipes import Recipe
from storyend.papers.results import Results
from storyend.sources.base import Loaded
from storyend.sources.table import SOURCES
from storyend.training.plan import split_settings
from tests import toys

RECIPE = """
[data]
roc-train = "a.csv"
roc-validation = "a.csv"
roc-test = "a.csv"
cloze-validation = "b.csv"
cloze-test = "b.csv"
[shared.scratch]
cpu = { width = 16, batch_size = 16, learning_rate = 0.02, warmup_steps = 2, optimizer = "adamw" }
[rows.mine]
title = "my <row> & $x$"
tables = ["judges"]
architecture = "ending-only"
settings = { word_order = 1 }
"""


@pytest.fixture
def ask(cli, roc, cloze, tmp_path, monkeypatch):
    monkeypatch.setattr("storyend.papers.inputs._PIPELINE", "not-installed")
    data = tmp_path / "data"
    data.mkdir()
    shutil.copy(roc, data / "a.csv")
    shutil.copy(cloze, data / "b.csv")
    (data / "picture.png").write_bytes(b"\x89PNG\0\0")
    (tmp_path / "recipe.toml").write_text(RECIPE)
    common = ("--data", data, "--out", tmp_path / "out", "--recipe", tmp_path / "recipe.toml")
    return lambda table, *flags: cli("reproduce", table, *common, *flags)


def table(tmp_path, name):
    return json.loads((tmp_path / "out" / f"{name}.json").read_text())


def test_rows_are_trained_once_and_written_in_every_form(ask, tmp_path):
    first = ask("writers", "--only", "mgcn-dp", "--only", "seq2seq", "--only", "ie-msa")
    assert first.status == 0, first.err
    assert first.err.index("left out: ie-msa. They need ConceptNet") < first.err.index("will take roughly")
    assert "| MGCN-DP |" in first.out
    seq2seq, mgcn = table(tmp_path, "writers")["rows"]
    assert ("p" in seq2seq["figures"]["bleu2"], "p" in mgcn["figures"]["bleu2"]) == (True, False)
    scored = storyend.evaluate(tmp_path / "data" / "a.csv", model=tmp_path / "out" / "runs" / "seq2seq" / "seed-0")
    assert seq2seq["figures"]["bleu2"]["value"] == scored.systems[0].metrics["bleu2"].value
    for row in (seq2seq, mgcn):
        assert row["perplexity"]["value"] == pytest.approx(math.exp(row["validation"]["words"]), rel=0.02)
    assert ("p" in seq2seq["perplexity"], "p" in mgcn["perplexity"]) == (True, False)
    assert "| validation perplexity | its 95% interval | its p |" in first.out
    assert (tmp_path / "out" / "writers.png").read_bytes().startswith(b"\x89PNG")
    assert r"\begin{tabular}" in (tmp_path / "out" / "writers.tex").read_text()

    again = ask("relations", "--only", "mgcn-dp", "--only", "without-det")
    assert "1 of 2 runs are finished" in again.err
    assert "validation:" not in again.err
    assert table(tmp_path, "relations")["rows"][1]["arcs removed"] > len(toys.roc_rows())
    assert len({row["perplexity"]["value"] for row in table(tmp_path, "relations")["rows"]}) == 2

    assert ask("cases", "--only", "seq2seq", "--story", 2).status == 0
    (case,) = table(tmp_path, "cases")["cases"]
    assert (case["reference"], case["endings"]["seq2seq"]) == (toys.roc_rows()[1][-1], scored.systems[0].outputs[1])
    assert ask("writers", "--only", "seq2seq", "--set", "epochs=3").refuses("different settings", "--out")


def test_the_long_budget_trains_four_times_as_long_and_changes_no_size(ask, tmp_path):
    assert ask("relations", "--only", "mgcn-dp", "--only", "without-det", "--budget", "long").status == 0
    trained, variant = table(tmp_path, "relations")["rows"]
    assert (trained["settings"]["epochs"], trained["settings"]["width"], variant["minutes"]) == (8, 16, None)
    assert ask("relations", "--only", "mgcn-dp").refuses("different budget", "--out")


def test_an_unfinished_row_resumes(ask, tmp_path, monkeypatch):
    def stop(self, done):
        if done == 4:
            raise RuntimeError("power cut")

    with monkeypatch.context() as patch:
        patch.setattr("storyend.training.loop.Loop._update_average", stop)
        assert ask("writers", "--only", "transformer", "--set", "save_every=2").status == 1
    assert "resuming from step 2" in ask("writers", "--only", "transformer", "--set", "save_every=2").err


FIRST_FEW = """
[tables.few]
title = "A few"
task = "stories"
first = 3
[rows.echo]
tables = ["writers", "few"]
model = "echo:last"
"""


class Echo:
    """Repeats each story's last sentence, and is interrupted once it has written `stop_after` endings."""

    supports = frozenset()

    def __init__(self):
        self.written = 0
        self.stop_after = None

    def propose(self, stories, request):
        if self.written == self.stop_after:
            raise KeyboardInterrupt
        self.written += len(stories)
        return [[storyend.Ending(story.sentences[-1], score=0.0)] for story in stories]


@pytest.fixture
def echo(ask, tmp_path, monkeypatch):
    (tmp_path / "recipe.toml").write_text(RECIPE + FIRST_FEW)
    writer = Echo()
    monkeypatch.setitem(SOURCES, "echo", lambda name, options: Loaded(name, proposer=writer))
    monkeypatch.setattr("storyend.inference.writer._BATCH_STORIES", 1)
    return writer


def test_a_table_on_the_first_stories_leaves_the_rows_of_the_whole_set_alone(ask, echo, tmp_path):
    assert ask("writers", "--only", "echo").status == 0
    assert ask("few").status == 0
    assert "1 of 1 runs are finished" in ask("writers", "--only", "echo").err
    assert "count:3|" in table(tmp_path, "few")["signature"]
    assert f"count:{len(toys.roc_rows())}|" in table(tmp_path, "writers")["signature"]
    results = tmp_path / "out" / "results"
    assert Results(results / "first-3").outputs("echo") == Results(results).outputs("echo")[:3]


def test_a_row_that_is_stopped_while_it_writes_keeps_its_endings(ask, echo, tmp_path):
    echo.stop_after = 2
    assert "keeps 2 finished rows. To go on, run the same command again." in ask("few").err
    echo.stop_after = None
    assert ask("few").status == 0
    assert echo.written == 3
    assert table(tmp_path, "few")["rows"][0]["test minutes"] is None
    assert not list((tmp_path / "out").rglob("*.unfinished.jsonl"))


def test_a_users_recipe_adds_a_row_with_several_seeds(ask, tmp_path):
    outcome = ask("judges", "--only", "mine", "--seeds", 2)
    assert r"my \<row\> \& \$x\$" in outcome.out
    assert len(table(tmp_path, "judges")["rows"][0]["seeds"]) == 2


def test_a_ready_models_minutes_are_credited_to_the_cpu_that_trained_it(ask, tmp_path, monkeypatch):
    monkeypatch.setattr("storyend.papers.rows.cpu_name", lambda: "Abacus")
    ask("judges", "--only", "bundled-logic", "--only", "mine")
    processors = {row["row"]: row["processor"] for row in table(tmp_path, "judges")["rows"]}
    assert processors == {"bundled-logic": "AMD EPYC", "mine": "Abacus"}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[rows", "TOML"),
        ("rows = 3", "named sections"),
        ("[row.x]", "not a section"),
        ('[rows.x]\ntables = ["judges"]', "exactly one"),
        ('[rows.x]\ntables = ["juges"]\nmodel = "logic"', "Did you mean judges"),
        ('[rows."../x"]\ntables = ["judges"]\nmodel = "logic"', "name"),
        (RECIPE + "cpu = { word_ordr = 2 }", "Did you mean word_order"),
        (RECIPE.replace('"ending-only"', '"seq2seq"').replace("word_order", "layers"), "does not belong"),
        (RECIPE.replace('architecture = "ending-only"', 'model = "nobody"'), "no model named nobody"),
    ],
)
def test_a_malformed_recipe_is_refused_before_any_training(ask, tmp_path, text, said):
    (tmp_path / "recipe.toml").write_text(text)
    assert ask("judges").refuses(said)
    assert not (tmp_path / "out" / "runs").exists()


def test_missing_data_and_bad_knowledge_are_refused_before_any_training(ask, cli, tmp_path):
    assert cli("reproduce", "writers", "--data", tmp_path / "no", "--out", tmp_path / "o").refuses("does not exist")
    assert cli("reproduce", "judges", "--data", tmp_path / "data", "--out", tmp_path / "o").refuses("cs.rochester.edu")
    (tmp_path / "data" / "facts").write_text("kite /r/IsA toy\nkite\n")
    assert ask("writers").refuses("facts, line 2")
    assert not (tmp_path / "out" / "runs").exists()


RECIPES = Recipe()
TRAINED = [name for name, row in RECIPES.rows.items() if row.architecture]


@pytest.mark.parametrize("name", [*TRAINED, "without-det"])
def test_the_paper_budget_builds_and_takes_a_few_steps(name, roc, cloze, tiny_base, tmp_path):
    architecture = RECIPES.rows[RECIPES.rows[name].variant_of or name].architecture
    found = architecture_class(architecture, ())
    settings = RECIPES.settings(name, "paper") | {"max_steps": 2, "batch_size": 4, "subset": 10}
    if "base" in found.Config.names():
        settings["base"] = tiny_base("plain-bert" if name == "ls-skip" else "gpt2")
    trained = storyend.train(architecture, roc if found.learns_from == "stories" else cloze, out=tmp_path, set=settings)
    assert trained.steps >= 2


@pytest.mark.parametrize("name", [name for name in TRAINED if "scratch" in RECIPES.rows[name].like])
def test_the_cpu_budget_is_the_same_for_all_and_under_twelve_million_parameters(name):
    found = architecture_class(RECIPES.rows[name].architecture, ())
    config, training = split_settings(found, RECIPES.settings(name, "cpu"), {})
    assert (training.epochs, training.subset, config.vocabulary_size) == (2, None, 10_000)
    assert sum(weight.numel() for weight in found.Network(config, 10_003).parameters()) <= 12e6


@toys.needs_data
def test_files_are_found_by_their_content(tmp_path):
    names = {
        "cloze-test": "cloze/2016-test.csv",
        "cloze-validation": "cloze/2016-validation.csv",
        "decoy": "cloze/2018-validation.csv",
        "conceptnet-words": "knowledge/conceptnet-story-words.txt",
        "conceptnet": "knowledge/conceptnet-100k.tsv.xz",
        "atomic": "knowledge/atomic.tsv.xz",
        "grf": "published-outputs/grf.txt",
        "roc": "rocstories/test.csv",
    }
    (tmp_path / "d").mkdir()
    copies = {
        kind: str(shutil.copy(toys.DATA / name, tmp_path / "d" / f"file {k}{name[name.rindex('.') :]}"))
        for k, (kind, name) in enumerate(names.items())
    }
    found = find_inputs(tmp_path / "d", tmp_path / "out", {})
    assert {kind: found[kind] for kind in names if kind in found} == {
        kind: path for kind, path in copies.items() if kind not in ("decoy", "roc")
    }
    assert len(toys.read_csv(found["roc-test"])) == 4081


def test_the_table_says_what_set_changed(ask):
    outcome = ask("judges", "--only", "mine", "--set", "least_count=1")
    assert "changed here by least" in outcome.out
    assert "word" not in outcome.out.partition("changed here by")[2].splitlines()[0]
