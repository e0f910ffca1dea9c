import json
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import storyend
from storyend.training.batches import epoch_batches
from tests import toys

BRIEF = toys.flags(toys.TINY_WRITER | {"max_steps": 2})


def test_a_trained_writer_has_learnt_its_stories(tiny_writer):
    row = toys.roc_rows()[0]
    assert storyend.write(row[2:6], model=tiny_writer).text.startswith("Ann was ")


def test_a_checkpoint_is_json_and_safetensors_with_its_record(tiny_writer):
    folder = Path(tiny_writer)
    assert {path.suffix for path in folder.iterdir() if path.is_file()} == {".json", ".safetensors", ".bin"}
    record = json.loads((folder / "record.json").read_text())
    assert record["data"]["training data"]["count"] + record["data"]["validation data"]["count"] == 48
    assert {"steps", "validation", "parser", "training"} <= record.keys()
    events = EventAccumulator(str(folder / "logs")).Reload()
    assert len(events.Scalars("train/words")) == record["steps"]
    assert min(event.value for event in events.Scalars("validation/loss")) == pytest.approx(
        record["validation"]["loss"]
    )


def test_training_stops_when_validation_stops_improving(tmp_path, roc):
    settings = toys.TINY_WRITER | {"epochs": 200, "patience": 2, "learning_rate": 0.02, "warmup_steps": 0}
    trained = storyend.train("mgcn-dp", roc, validation=toys.EXAMPLES / "stories.csv", out=tmp_path, **settings)
    assert trained.steps == json.loads((tmp_path / "record.json").read_text())["best_step"] + 2 < 200


def test_fine_tuning_starts_from_the_model(tmp_path, roc, tiny_writer, cli):
    tuned = storyend.train("mgcn-dp", roc, out=tmp_path / "a", from_=tiny_writer, max_steps=1, dropout=0.3)
    fresh = storyend.train("mgcn-dp", roc, out=tmp_path / "b", max_steps=1, **toys.TINY_WRITER)
    assert tuned.validation["loss"] < fresh.validation["loss"] / 2
    tune = ["--train", roc, "--out", tmp_path / "c", "--from", tiny_writer]
    assert cli("train", "mgcn-dp", *tune, "--set", "width=32").refuses("width")
    assert cli("train", "mgcn-dp", *tune, "--set", "vectors=other.txt").refuses("vectors")
    assert cli("train", "hepa", *tune).refuses("not of hepa")


@pytest.mark.parametrize("folds", [None, 2])
def test_a_fine_tune_that_ends_worse_says_so(tmp_path, roc, tiny_writer, cli, folds):
    settings = {"learning_rate": 0.3, "warmup_steps": 0, "max_steps": 2} | ({"folds": folds} if folds else {})
    outcome = cli("train", "mgcn-dp", "--train", roc, "--out", tmp_path, "--from", tiny_writer, *toys.flags(settings))
    assert outcome.status == 0
    assert "warning: fine-tuning made the model worse" in outcome.err


def test_a_fine_tune_that_ends_better_has_no_warning(tmp_path, roc, cli):
    start = storyend.train("mgcn-dp", roc, out=tmp_path / "a", max_steps=1, **toys.TINY_WRITER)
    settings = toys.flags({"learning_rate": 0.01, "warmup_steps": 0, "max_steps": 3})
    outcome = cli("train", "mgcn-dp", "--train", roc, "--out", tmp_path / "b", "--from", start.folder, *settings)
    assert outcome.status == 0
    assert "warning" not in outcome.err


def test_a_pre_trained_judge_is_fine_tuned_without_its_stories(tmp_path, cloze, roc, tiny_esim):
    stories = shutil.copy(roc, tmp_path)
    settings = toys.TINY_LOGIC | {"esim": tiny_esim, "stories": stories, "epochs": 1}
    base = storyend.train("logic", cloze, out=tmp_path / "a", **settings)
    Path(stories).unlink()
    assert storyend.train("logic", cloze, out=tmp_path / "b", from_=base, epochs=1).steps == 2 < base.steps


def test_training_from_the_cache_imports_no_spacy(tmp_path, roc, tiny_writer):
    code = (
        f"import sys, storyend; storyend.train('mgcn-dp', sys.argv[1], out=sys.argv[2], max_steps=1, "
        f"**{toys.TINY_WRITER}); sys.exit('spacy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, roc, tmp_path], check=False).returncode == 0


def test_a_checkpoint_carries_the_parser_that_the_user_trained(tmp_path, roc, cli):
    (tmp_path / "t.conllu").write_text(toys.treebank())
    small = {"width": 16, "depth": 1, "epochs": 30, "batch_size": 16, "learning_rate": 0.02}
    parser = storyend.train("parser", tmp_path / "t.conllu", out=tmp_path / "parser", **small)
    assert parser.validation["las"] > 90
    assert (
        cli("train", "mgcn-dp", "--train", roc, "--out", tmp_path / "w", "--parser", parser.folder, *BRIEF).status == 0
    )
    shutil.rmtree(parser.folder)
    assert cli("write", toys.MARA, "--model", tmp_path / "w").status == 0


def test_a_plugin_trains_and_loads_only_when_allowed(tmp_path, roc, cli, monkeypatch):
    (tmp_path / "mine.py").write_text("from storyend.models.writers.mgcn_dp import MgcnDp\nclass Mine(MgcnDp): ...\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert cli("train", "mine:Mine", "--train", roc, "--out", tmp_path / "w", *BRIEF).status == 0
    assert cli("write", toys.MARA, "--model", tmp_path / "w").refuses("--plugin mine")
    assert cli("write", toys.MARA, "--model", tmp_path / "w", "--plugin", "mine").status == 0


@pytest.mark.parametrize("architecture", ["mgcn-dp", "esim", "logic"])
def test_bf16_trains(tmp_path, roc, nli, cloze, tiny_esim, architecture):
    file, settings = {
        "mgcn-dp": (roc, toys.TINY_WRITER),
        "esim": (nli, toys.TINY_ESIM),
        "logic": (cloze, toys.TINY_LOGIC | {"esim": tiny_esim}),
    }[architecture]
    losses = [
        storyend.train(architecture, file, out=tmp_path / kind, precision=kind, max_steps=2, **settings).validation[
            "loss"
        ]
        for kind in ("fp32", "bf16")
    ]
    assert losses[1] == pytest.approx(losses[0], rel=0.05)
    assert losses[1] != losses[0]


def test_ending_only_learns_style_and_ignores_the_story(tmp_path):
    rows = [[f"Story {k}.", f"Bo loved it, part {k}.", f"Bo hated it, part {k}.", 1] for k in range(20)]
    file = toys.write_csv(tmp_path / "c.csv", [["story", "ending1", "ending2", "label"], *rows])
    trained = storyend.train("ending-only", file, out=tmp_path / "j", folds=4)
    choices = [storyend.choose(story, ["Di hated it.", "Di loved it."], model=trained) for story in ("Rain.", "Sun.")]
    assert trained.validation == {"accuracy": 100}
    assert choices[0].choice == 2
    assert choices[0].endings == choices[1].endings


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mgcn-dp", "--set", "epoch=1"], "Did you mean epochs?"),
        (["mgcn-dp", "--set", "epochs=many"], "epochs cannot be 'many'"),
        (["mgcn-dp", "--set", "epochs"], "KEY=VALUE"),
        (["mgcn-dp", "--set", "vectors=nowhere.txt"], "nowhere.txt"),
        (["mgcn-dp", "--parser", "no_such_pipeline"], "no parser named"),
        (["mgcn-dp", "--config", "nowhere.toml"], "does not exist"),
        (["mgcn-dp", "--set", "drop_relations=dobj,nsbj"], "label nsbj. Did you mean nsubj?"),
        (["mgcn-dp", "--from", "mgcn-dp", "--set", "drop_relations=root"], "label root"),
        (["mgcndp"], "Did you mean mgcn-dp?"),
        (["logic"], "labels"),
        (["json:dumps"], "is no architecture"),
    ],
)
def test_a_bad_run_is_refused_before_it_leaves_anything(tmp_path, roc, cli, arguments, cause):
    assert cli("train", *arguments, "--train", roc, "--out", tmp_path / "run").refuses(cause)
    assert not (tmp_path / "run").exists()


def test_a_judge_needs_labels(tmp_path, cli):
    file = toys.write_csv(tmp_path / "c.csv", [["story", "ending1", "ending2"], ["A.", "B.", "C."]])
    assert cli("train", "hepa", "--train", file, "--out", tmp_path / "j").refuses("no labels", "Add a column")
    assert cli("evaluate", "--data", file).refuses("no labels")


def test_an_epoch_has_every_example_once_in_batches_of_like_size():
    sizes = [Random(k).randrange(100) for k in range(1000)]
    batches = epoch_batches(sizes, 10, Random(0))
    assert sorted(row for batch in batches for row in batch) == list(range(1000))
    assert sum(sizes[batch[-1]] - sizes[batch[0]] for batch in batches) / len(batches) < 15
