import pytest
import torch

from storyend.contract import check_contract
from storyend.models.base import Loss, NeuralModel
from storyend.models.judges.esim import Esim
from storyend.models.judges.hepa import Hepa
from storyend.models.judges.logic import Logic
from storyend.models.table import ARCHITECTURES, architecture_class
from storyend.models.writers.mgcn_dp import MgcnDp
from tests import toys


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"copy": False, "memory": "last", "tie_embeddings": False, "normalise": False, "word_shortcut": False},
        {"dependencies": False, "levels": False, "memory": "last"},
        {"levels": False, "bidirectional": True, "vocabulary_size": 15},
    ],
)
def test_mgcn_dp(fields):
    check_contract(MgcnDp, toys.TINY_WRITER | {"dropout": 0} | fields, toys.stories()[::9])


def test_esim():
    check_contract(Esim, toys.TINY_ESIM | {"dropout": 0}, toys.pairs()[:8])


def test_hepa():
    check_contract(Hepa, {"width": 8, "word_width": 8, "dropout": 0}, toys.cloze_items()[::9])


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"units": ["logic"], "nli_probabilities": False, "sentiment": False},
        {"units": ["content"], "esim_vectors": False, "products": False},
        {"freeze_esim": False},
    ],
)
def test_logic(tiny_esim, fields):
    check_contract(Logic, toys.TINY_LOGIC | {"esim": tiny_esim, "dropout": 0} | fields, toys.cloze_items()[:24:7])


@pytest.mark.parametrize("name", toys.TINY_BASELINES)
def test_baseline_writers(name, knowledge):
    fields = toys.TINY_BASELINES[name] | {"dropout": 0} | ({"knowledge": str(knowledge)} if name == "ie-msa" else {})
    check_contract(architecture_class(name, ()), fields, toys.stories()[::9])


ADAPTED = [
    ("lm", "llama", {}),
    ("lm", "gpt2", {"layers": 1, "rank": 16}),
    ("ke-gpt2", "gpt2", {"rank": 16}),
    ("storyteller", "long-chat", {"rank": 16}),
    ("cross-encoder", "deberta", {"layers": 2}),
    ("cross-encoder", "plain-bert", {"layers": 1}),
    ("ftlm", "gpt2", {"lm_weight": 0.01}),
    ("ls-skip", "plain-bert", {"dropout": 0, "widths": [32]}),
]


@pytest.mark.parametrize(("name", "base", "fields"), ADAPTED)
def test_adapted_models(name, base, fields, tiny_base):
    records = toys.stories()[::19] if ARCHITECTURES[name].kind == "writer" else toys.cloze_items()[:24:7]
    check_contract(architecture_class(name, ()), {"base": tiny_base(base), **fields}, records)


def test_no_neural_architecture_escapes_the_contract():
    neural = {name for name in ARCHITECTURES if issubclass(architecture_class(name, ()), NeuralModel)}
    assert neural == {"mgcn-dp", "esim", "hepa", "logic", *toys.TINY_BASELINES, *(name for name, _, _ in ADAPTED)}


class WithIdleWeight(Esim):
    def __init__(self, config, vocabulary):
        super().__init__(config, vocabulary)
        self.idle = torch.nn.Parameter(torch.zeros(1))


class Nosy(Esim):
    def forward(self, batch, step):
        loss = super().forward(batch, step)["label"]
        return {"label": Loss(loss.total * batch.sentences.longest, loss.count)}


@pytest.mark.parametrize(("broken", "promise"), [(WithIdleWeight, "no gradient"), (Nosy, "neighbours")])
def test_the_contract_can_fail(broken, promise):
    with pytest.raises(AssertionError, match=promise):
        check_contract(broken, toys.TINY_ESIM | {"dropout": 0}, toys.pairs()[:18])
