import pytest
import torch
from torch import nn

import storyend
from storyend.nn import int8
from tests.conftest import QUICK

pytestmark = pytest.mark.skipif(not int8.is_supported(), reason="needs an x86 CPU with AVX2")


def relative_error(ours, exact):
    return ((ours - exact).norm() / exact.norm()).item()


@pytest.mark.parametrize("outlier", [1, 100])
def test_the_product_and_its_gradient_are_close_to_fp32(outlier):
    torch.manual_seed(0)
    linear = nn.Linear(256, 128).requires_grad_(False)
    inputs = torch.randn(3, 5, 256)
    inputs[..., 7] *= outlier
    inputs[0, 0] = 0
    upstream = torch.randn(3, 5, 128)
    results = []
    for layer in (int8.Int8Linear(linear, differentiable=True), linear):
        given = inputs.clone().requires_grad_()
        outputs = layer(given)
        outputs.backward(upstream)
        results.append((outputs, given.grad))
    for ours, exact in zip(*results, strict=True):
        assert 0 < relative_error(ours, exact) < 0.03


def test_only_frozen_layers_of_whole_blocks_are_replaced():
    layers = nn.Sequential(nn.Linear(64, 64), nn.Linear(64, 64), nn.Linear(64, 8))
    layers[1:].requires_grad_(False)
    int8.quantize_linears(layers, differentiable=False)
    assert [type(layer) for layer in layers] == [nn.Linear, int8.Int8Linear, nn.Linear]


def test_an_adapter_learns_in_int8_and_runs_in_fp32(tiny_base, roc, tmp_path, monkeypatch):
    monkeypatch.setattr(int8, "_BLOCK", 16)  # the tiny model's sizes are multiples of that
    products, multiply = [], int8._Int8Matrix.__call__
    monkeypatch.setattr(int8._Int8Matrix, "__call__", lambda self, rows: products.append(1) or multiply(self, rows))
    settings = QUICK | {"base": tiny_base("storyteller"), "learning_rate": 0.01, "epochs": 3, "device": "cpu"}
    exact = storyend.train("storyteller", roc, out=tmp_path / "fp32", precision="fp32", **settings)
    assert not products
    rounded = storyend.train("storyteller", roc, out=tmp_path / "int8", precision="int8", **settings)
    assert products
    assert rounded.validation["words"] == pytest.approx(exact.validation["words"], rel=0.03)


def test_int8_is_refused_where_it_does_not_apply(cli, roc, tmp_path):
    assert cli("train", "seq2seq", "--train", roc, "--precision", "int8", "--out", tmp_path).refuses("adapter")
    assert cli("write", "Ann fell.", "--precision", "int8").refuses("--precision")
