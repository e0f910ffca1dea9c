import tomllib

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from storyend.models.writers.mgcn_dp import MgcnDp
from storyend.nn.dropout import Dropout
from storyend.nn.graph import EdgeAttention, Edges
from storyend.nn.hardware import Hardware
from storyend.nn.layout import Layout
from storyend.nn.recurrent import Recurrent
from storyend.options import Request
from storyend.records import Story
from storyend.sources.base import LoadOptions
from storyend.sources.table import load
from storyend.training.optimizers import _orthogonal
from tests import toys
from tests.nn import dense

PAPER = tomllib.loads((toys.ROOT / "recipes" / "mgcn-dp-paper.toml").read_text())
PAPER = {key: value for key, value in PAPER.items() if key in MgcnDp.Config.names()}


@pytest.mark.parametrize(
    "fields",
    [
        {},
        PAPER,
        PAPER | {"dependencies": False},
        {"edge_attention": "each_layer", "own_layer_weights": False},
        {"drop_relations": ["det", "dobj"], "memory": "last", "vocabulary_size": 12},
    ],
)
def test_sparse_attention_gives_the_dense_equations_loss_and_gradients(fields):
    torch.manual_seed(0)
    stories = [Story(tuple(row[2:6]), ending=row[6]) for row in toys.roc_rows()[:7]]
    model = MgcnDp.prepare(MgcnDp.Config.of(toys.TINY_WRITER | fields), stories, None).eval()
    batch = model.batch(model.examples(stories))
    fast, plain = model(batch, 0)["words"].total, dense.loss(model.network, batch)
    assert_close(fast, plain)
    gradients = (torch.autograd.grad(loss, model.trainable()) for loss in (fast, plain))
    assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_edges_weighed_in_pieces_get_the_weights_of_all_at_once():
    torch.manual_seed(0)
    attention, nodes = EdgeAttention(width=8), torch.randn(90, 8)
    edges = Edges.of(*torch.randint(90, (2, 1000)), nodes=90)
    whole = attention(nodes, edges)
    with torch.no_grad():
        assert_close(attention(nodes, edges), whole)


def test_the_default_writer_proposes_the_same_with_its_matrices_packed():
    stories = toys.stories()[:3]
    with torch.inference_mode():
        plain = load("mgcn-dp", LoadOptions("cpu", private=True)).model.propose(stories, Request())
        packed = load("mgcn-dp", LoadOptions("cpu")).model.propose(stories, Request())
    for ours, theirs in zip(packed, plain, strict=True):
        assert {end.text: end.score for end in ours} == pytest.approx({end.text: end.score for end in theirs}, abs=1e-4)


@pytest.mark.parametrize(("cell", "kind"), [("lstm", nn.LSTM), ("gru", nn.GRU)])
def test_recurrent_is_torchs_on_each_sequence(cell, kind):
    mine, theirs = Recurrent(cell, inputs=3, width=4, both_ways=True), kind(3, 4, bidirectional=True)
    for suffix, own in zip(("_l0", "_l0_reverse"), mine.cells, strict=True):
        theirs.load_state_dict({name + suffix: value for name, value in own.state_dict().items()}, strict=False)
    lengths, tokens = [2, 5, 1, 5], torch.randn(13, 3)
    layout = Layout(lengths, tokens.device)
    states, finals = zip(*map(theirs, tokens.split(lengths)), strict=True)
    assert_close(mine(tokens, layout), torch.cat(states))
    finals = [(final[0] if cell == "lstm" else final).flatten() for final in finals]
    assert_close(mine.final(mine(tokens, layout), layout), torch.stack(finals))


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(301, 333))
    assert (dropped == 0).float().mean().item() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
def test_muon_makes_an_update_nearly_orthogonal(shape):
    torch.manual_seed(0)
    values = torch.linalg.svdvals(_orthogonal(5 * torch.randn(shape)))
    assert 0.6 < values.min() <= values.max() < 1.25


@pytest.mark.parametrize("shape", [(12, 40), (12, 400), (400, 12)])
def test_muon_takes_the_plain_newton_schulz_steps(shape):
    torch.manual_seed(0)
    matrix = torch.randn(shape) * torch.logspace(0, -3, shape[0])[:, None]
    plain = matrix.double() / matrix.norm()
    for _ in range(5):
        gram = plain @ plain.T
        plain = 3.4445 * plain + (-4.7750 * gram + 2.0315 * gram @ gram) @ plain
    torch.testing.assert_close(_orthogonal(matrix), plain.float(), atol=1e-3, rtol=0)


@pytest.mark.parametrize(("abilities", "precision"), [({"avx2": True}, "fp32"), ({"avx512_bf16": True}, "bf16")])
def test_precision_follows_what_the_processor_does_fast(monkeypatch, abilities, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: abilities)
    assert Hardware.of("cpu", "auto").precision == precision
