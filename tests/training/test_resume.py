import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import storyend
from storyend.storage import checkpoint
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


def record(folder):
    return json.loads((folder / "record.json").read_text())


@pytest.mark.parametrize("step", [5, 6])  # the sixth is also validated
def test_ctrl_c_in_the_middle_of_a_step_saves_that_step(tmp_path, roc, unbroken, cli, monkeypatch, step):
    clip, calls = torch.nn.utils.clip_grad_norm_, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == step:
            signal.raise_signal(signal.SIGINT)
        return clip(*arguments)

    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", interrupted)
    command = ["train", "mgcn-dp", "--train", roc, "--out", tmp_path, *toys.flags(SETTINGS)]
    stopped = cli(*command)
    assert stopped.status == 1
    assert f"saved step {step}; run the same command with --resume" in stopped.err
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert f"resuming from step {step}" in cli(*command, "--resume").err
    assert weights(tmp_path) == unbroken


def test_an_interrupt_from_the_callback_saves_too(tmp_path, roc, unbroken):
    def interrupt(done, total):
        if done == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        storyend.train("mgcn-dp", roc, out=tmp_path, on_step=interrupt, **SETTINGS)
    steps = []
    storyend.train("mgcn-dp", roc, out=tmp_path, resume=True, on_step=lambda done, _: steps.append(done), **SETTINGS)
    assert (steps[0], weights(tmp_path)) == (8, unbroken)


def test_a_second_ctrl_c_stops_at_once(tmp_path, roc):
    def twice(done, total):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        storyend.train("mgcn-dp", roc, out=tmp_path, on_step=twice, **SETTINGS)
    assert not (tmp_path / "resume.safetensors").exists()


def test_a_resumed_run_keeps_the_better_checkpoint_of_the_killed_one(tmp_path, roc, unbroken):
    settings = SETTINGS | {"save_every": 500}
    with pytest.raises(Stop):
        storyend.train("mgcn-dp", roc, out=tmp_path, on_step=stop_at(13), **settings)
    better = weights(tmp_path)
    with pytest.raises(Stop):
        storyend.train("mgcn-dp", roc, out=tmp_path, resume=True, on_step=stop_at(7), **settings)
    assert (record(tmp_path)["best_step"], weights(tmp_path)) == (12, better)
    storyend.train("mgcn-dp", roc, out=tmp_path, resume=True, **settings)
    assert weights(tmp_path) == unbroken


def test_a_parsers_copy_survives_a_save_that_breaks_off(tmp_path, monkeypatch):
    def break_off(source, target):
        Path(target).write_text("wh")
        raise Stop

    (tmp_path / "parser").mkdir()
    (tmp_path / "parser" / "model").write_text("whole")
    checkpoint.copy_folder(tmp_path / "parser", tmp_path / "copy")
    monkeypatch.setattr(shutil, "copyfile", break_off)
    with pytest.raises(Stop):
        checkpoint.copy_folder(tmp_path / "parser", tmp_path / "copy")
    assert (tmp_path / "copy" / "model").read_text() == "whole"


def test_two_runs_cannot_share_a_folder(tmp_path, roc, unbroken, cli):
    command = ["train", "mgcn-dp", "--train", roc, "--out", tmp_path, *toys.flags(SETTINGS)]
    others = []

    def start_another(done, total):
        if done in (1, 9):
            others.extend([cli(*command), cli(*command, "--resume")])

    storyend.train("mgcn-dp", roc, out=tmp_path, on_step=start_another, **SETTINGS)
    assert [other.refuses("another run is training") for other in others] == [True] * 4
    assert weights(tmp_path) == unbroken


def diverging(roc, folder, **changes):
    settings = toys.TINY_WRITER | {"learning_rate": 1e30, "max_steps": 3, "batch_size": 8} | changes
    return ["train", "mgcn-dp", "--train", roc, "--out", folder, *toys.flags(settings)]


def test_a_run_that_diverged_before_it_saved_leaves_its_folder_free(tmp_path, roc, cli):
    diverged = cli(*diverging(roc, tmp_path))
    assert diverged.refuses("diverged at step", "--set learning_rate=1e+29")
    assert "--out" not in diverged.err
    assert cli(*diverging(roc, tmp_path, learning_rate=0.001)).status == 0


def test_after_a_later_divergence_every_error_gives_the_same_way_out(tmp_path, roc, cli):
    assert cli(*diverging(roc, tmp_path, save_every=1)).refuses("diverged", "lower learning rate", "new folder")
    lower = diverging(roc, tmp_path, save_every=1, learning_rate=0.001)
    anew, resumed = cli(*lower), cli(*lower, "--resume")
    assert anew.refuses("learning_rate was", "new folder")
    assert resumed.refuses("learning_rate was", "new folder")
    assert "--resume" not in anew.err + resumed.err
