import json
import signal
import subprocess
import sys

import pytest

import storyend
from tests import toys

SETTINGS = toys.TINY_WRITER | {"batch_size": 8, "epochs": 3, "save_every": 4, "average": 0.9, "optimizer": "muon"}


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


class Stop(Exception):
    pass


def stop_at(call):
    calls = []

    def on_step(done, total):
        calls.append(done)
        if len(calls) == call:
            raise Stop

    return on_step


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, roc):
    folder = tmp_path_factory.mktemp("unbroken")
    storyend.train("mgcn-dp", roc, out=folder, **SETTINGS)
    return weights(folder)


@pytest.mark.parametrize("step", [2, 7, 13, 18])
def test_a_stopped_run_ends_with_the_very_same_weights(tmp_path, roc, unbroken, step, cli):
    with pytest.raises(Stop):
        storyend.train("mgcn-dp", roc, out=tmp_path, on_step=stop_at(step), **SETTINGS)
    resumed = cli("train", "mgcn-dp", "--train", roc, "--out", tmp_path, "--resume", *toys.flags(SETTINGS))
    assert ("starts afresh" if step < 4 else f"resuming from step {(step - 1) // 4 * 4}") in resumed.err
    assert weights(tmp_path) == unbroken


KILLED_WHILE_SAVING = """
import os, pathlib, signal, sys, storyend, json
replace, calls = pathlib.Path.replace, []
def dying(draft, target):
    calls.append(target.name)
    if calls.count(sys.argv[1]) == 2:
        draft.write_bytes(draft.read_bytes()[:100])
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(draft, target)
pathlib.Path.replace = dying
storyend.train("mgcn-dp", sys.argv[2], out=sys.argv[3], **json.loads(sys.argv[4]))
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
@pytest.mark.parametrize("file", ["resume.safetensors", "model.safetensors"])
def test_a_run_killed_while_it_saves_ends_with_the_very_same_weights(tmp_path, roc, unbroken, file):
    command = [sys.executable, "-c", KILLED_WHILE_SAVING, file, roc, tmp_path, json.dumps(SETTINGS)]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    storyend.train("mgcn-dp", roc, out=tmp_path, resume=True, **SETTINGS)
    assert weights(tmp_path) == unbroken
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("shorter", [{"max_steps": 5}, {"epochs": 1}])
def test_a_run_made_longer_is_the_longer_run(tmp_path, roc, unbroken, shorter):
    storyend.train("mgcn-dp", roc, out=tmp_path, **SETTINGS | shorter)
    assert weights(tmp_path) != unbroken
    for _ in range(2):  # the second finds nothing left to do
        storyend.train("mgcn-dp", roc, out=tmp_path, resume=True, **SETTINGS)
        assert weights(tmp_path) == unbroken


@pytest.mark.parametrize(("folds", "call"), [(None, 4), (None, 7), (None, 11), (2, 5), (2, 9), (2, 15)])
def test_stages_and_folds_resume_too(tmp_path, cloze, roc, tiny_esim, folds, call):
    settings = toys.TINY_LOGIC | {"esim": tiny_esim, "stories": roc, "pretrain_batch_size": 16, "folds": folds}
    settings |= {"freeze_esim": call % 2 == 0, "epochs": 2, "batch_size": 16, "save_every": 2}
    storyend.train("logic", cloze, out=tmp_path / "whole", **settings)
    with pytest.raises(Stop):
        storyend.train("logic", cloze, out=tmp_path / "broken", on_step=stop_at(call), **settings)
    storyend.train("logic", cloze, out=tmp_path / "broken", resume=True, **settings)
    assert weights(tmp_path / "broken") == weights(tmp_path / "whole")


def test_a_changed_run_does_not_resume(tmp_path, roc, cli):
    base = ["train", "mgcn-dp", "--out", tmp_path / "run", *toys.flags(toys.TINY_WRITER | {"max_steps": 2})]
    assert cli(*base, "--train", roc).status == 0
    before = weights(tmp_path / "run")
    fewer = toys.write_csv(tmp_path / "fewer.csv", [toys.ROC_HEADER, *toys.roc_rows()[1:]])
    assert cli(*base, "--train", roc).refuses("not empty", "--resume")
    assert cli(*base, "--train", fewer, "--resume").refuses("data has changed")
    assert cli(*base, "--train", roc, "--resume", "--set", "seed=1").refuses("seed was 0")
    assert cli(*base, "--train", roc, "--resume", "--set", "max_steps=1").refuses("max_steps was 2")
    assert weights(tmp_path / "run") == before
