import math
import shutil

import pytest
import torch

import storyend
from storyend.models.writers.bigrams import Bigrams
from storyend.text.vocabulary import START
from tests import toys
from tests.conftest import QUICK


def test_commonness_is_the_smoothed_log_probability_above_the_floor():
    size = 5000
    bigrams = Bigrams.of([[7, 8]] * 9 + [[7, 9]], size)
    after_start, after_seven, after_unseen, again = bigrams.commonness(torch.tensor([[START, 7], [20, 7]])).flatten(
        0, 1
    )
    unigram = (1 + 9) / (size + 20)
    assert after_seven[8] == pytest.approx(math.log((9 + 30 * unigram) / (10 + 30)) + 7)
    assert after_unseen[8] == pytest.approx(math.log(unigram) + 7, abs=1e-5)
    assert after_start.nonzero().flatten().tolist() == [7, 8]
    assert after_seven[10] == 0
    assert torch.equal(again, after_seven)


def test_the_penalty_changes_the_search_and_not_the_models_probabilities(tiny_writer, roc, tmp_path):
    def tuned(name, penalty):
        settings = {**QUICK, "max_steps": 1, "stock_penalty": penalty}
        return storyend.train("mgcn-dp", roc, from_=tiny_writer, out=tmp_path / name, **settings)

    plain, penalised = tuned("plain", 0), tuned("penalised", 1)
    assert plain.validation == penalised.validation
    stories = list(storyend.read_stories(roc))[:8]
    scores = [
        [each.endings[0].score for each in storyend.load_writer(model).write_many(stories)]
        for model in (plain, penalised)
    ]
    assert all(after < before - 1 for before, after in zip(*scores, strict=True))


def test_the_counts_outlast_fine_tuning_and_their_loss_is_an_error(cli, roc, tmp_path):
    first = storyend.train("mgcn-dp", roc, out=tmp_path / "a", epochs=1, stock_penalty=0.4, **QUICK, **toys.TINY_WRITER)
    storyend.train("mgcn-dp", roc, from_=first, out=tmp_path / "b", epochs=1, subset=4, **QUICK)
    counts = [(tmp_path / name / "bigrams.safetensors").read_bytes() for name in "ab"]
    assert counts[0] == counts[1]

    damaged = shutil.copytree(tmp_path / "a", tmp_path / "c")
    (damaged / "bigrams.safetensors").unlink()
    assert cli("write", "--model", damaged, "Ann had a cat.").refuses("bigrams.safetensors")
