"""Two processes on this machine's loopback, under torchrun.

All in fp32: some processors default to bf16, whose rounding alone exceeds the bound of `assert_same`.
"""

import json
import os
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import storyend
from storyend.models.base import NeuralModel
from storyend.models.table import ARCHITECTURES, architecture_class
from tests import toys

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--local-addr", "127.0.0.1"]
TORCHRUN += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
# 43 records are left to train on, so the third batch has one, and one process has nothing to do.
SHORT = {"batch_size": 21, "max_steps": 4, "warmup_steps": 0, "average": 0}

EACH = """
import json, os, sys, storyend
for name, (file, settings) in json.loads(sys.argv[1]).items():
    storyend.train(name, file, out=f"{sys.argv[2]}/rank-{os.environ['RANK']}/{name}", precision="fp32", set=settings)
"""
MORTAL = """
import os, signal
from storyend.models.writers.mgcn_dp import MgcnDp
class Mortal(MgcnDp):
    def forward(self, batch, step):
        if (step, os.environ.get("RANK"), os.environ.get("TORCHELASTIC_RESTART_COUNT")) == (3, "1", "0"):
            os.kill(os.getpid(), signal.SIGKILL)
        return super().forward(batch, step)
"""


def torchrun(*arguments, **options):
    done = subprocess.run(
        [*TORCHRUN, *map(str, arguments)],
        env=os.environ | LOOPBACK,
        capture_output=True,
        text=True,
        check=False,
        timeout=400,
        **options,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stderr


def assert_same(one, other):
    """Adam turns a gradient that is only rounding noise into a whole step, so a few weights may differ by that."""
    one, other = (load_file(f"{folder}/model.safetensors") for folder in (one, other))
    gaps = torch.cat([(one[name] - other[name]).abs().flatten() for name in one])
    assert (gaps > 2e-5).float().mean() < 0.01


def test_two_processes_give_one_processs_weights_for_every_architecture(
    roc, cloze, nli, knowledge, tiny_base, tiny_esim, tmp_path
):
    calm = {"dropout": 0}
    runs = {name: (roc, fields | calm) for name, fields in toys.TINY_BASELINES.items()}
    runs |= {
        "mgcn-dp": (roc, toys.TINY_WRITER | calm),
        "lm": (roc, {"base": tiny_base("llama"), "epochs": 2}),
        "ke-gpt2": (roc, {"base": tiny_base("gpt2"), "knowledge": str(knowledge)}),
        "storyteller": (roc, {"base": tiny_base("storyteller"), "layers": 1, "half": False}),
        "esim": (nli, toys.TINY_ESIM | calm),
        "logic": (cloze, toys.TINY_LOGIC | calm | {"esim": tiny_esim, "folds": 2}),
        "hepa": (cloze, {"width": 8, "word_width": 8} | calm),
        # A bias that lifts both endings alike has only noise for a gradient. At this size, biases are under 1%.
        "ls-skip": (cloze, {"base": tiny_base("plain-bert"), "widths": [256, 256]} | calm),
        "ftlm": (cloze, {"base": tiny_base("gpt2")}),
        "cross-encoder": (cloze, {"base": tiny_base("deberta"), "layers": 2}),
    }
    assert runs.keys() == {name for name in ARCHITECTURES if issubclass(architecture_class(name, ()), NeuralModel)}
    runs = {name: (str(file), SHORT | fields) for name, (file, fields) in runs.items()} | {
        "ending-only": (str(cloze), {})
    }
    (tmp_path / "each.py").write_text(EACH)
    torchrun(tmp_path / "each.py", json.dumps(runs), tmp_path)
    assert not (tmp_path / "rank-1").exists()
    for name, (file, settings) in runs.items():
        try:
            alone = storyend.train(name, file, out=tmp_path / name, precision="fp32", set=settings)
            assert_same(alone.folder, tmp_path / "rank-0" / name)
        except AssertionError as error:
            pytest.fail(f"{name}: {error}")


def test_a_run_resumes_when_one_process_is_killed(roc, tmp_path):
    (tmp_path / "mortal.py").write_text(MORTAL)
    settings = SHORT | toys.TINY_WRITER | {"dropout": 0, "max_steps": 5, "save_every": 2}
    train = ["train", "mortal:Mortal", "--train", roc, "--out", "two", "--precision", "fp32", *toys.flags(settings)]
    said = torchrun("--max-restarts", 1, "-m", "storyend", *train, cwd=tmp_path)
    assert (said.count("resuming from step 2"), said.count("saved two")) == (1, 1)
    alone = storyend.train("mgcn-dp", roc, out=tmp_path / "one", precision="fp32", set=settings)
    assert_same(alone.folder, tmp_path / "two")
