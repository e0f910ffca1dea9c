from dataclasses import dataclass
from functools import cache

import pytest
from hypothesis import settings

import storyend
from storyend.cli.app import run
from storyend.sources.base import Loaded
from storyend.sources.table import SOURCES
from tests import tiny_models, toys

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STORYEND_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def refuses(self, *phrases):
        """Exit 2, no output, and one error line with every phrase in it."""
        errors = [line for line in self.err.splitlines() if line.startswith("error: ")]
        assert (self.status, self.out, len(errors)) == (2, "", 1), self
        assert "Traceback" not in self.err
        assert all(phrase in errors[0] for phrase in phrases), errors[0]
        return True


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        capsys.readouterr()
        return Outcome(run([str(argument) for argument in arguments]), *capsys.readouterr())

    return call


@pytest.fixture
def diagnoser(monkeypatch):
    """The name of a judge that gives `toys.DIAGNOSES`."""

    def source(name, options):
        loaded = Loaded(name, scorer=toys.Diagnoser())
        loaded.defers_to_checks = True
        return loaded

    monkeypatch.setitem(SOURCES, "diagnoser", source)
    return "diagnoser:toy"


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="session")
def roc(data):
    return toys.write_csv(data / "roc.csv", [toys.ROC_HEADER, *toys.roc_rows()])


@pytest.fixture(scope="session")
def cloze(data):
    rows = [[item.id, str(item), *item.candidates, item.label] for item in toys.cloze_items()]
    return toys.write_csv(data / "cloze.csv", [["id", "story", "ending1", "ending2", "label"], *rows])


@pytest.fixture(scope="session")
def nli(data):
    rows = [{"sentence1": p.premise, "sentence2": p.hypothesis, "gold_label": p.label} for p in toys.pairs()]
    return toys.write_jsonl(data / "nli.jsonl", rows)


QUICK = {"batch_size": 16, "learning_rate": 0.02, "warmup_steps": 2, "patience": 50}


@pytest.fixture(scope="session")
def tiny_writer(data, roc):
    return storyend.train("mgcn-dp", roc, out=data / "writer", epochs=25, **QUICK, **toys.TINY_WRITER).folder


@pytest.fixture(scope="session")
def tiny_esim(data, nli):
    return storyend.train("esim", nli, out=data / "esim", epochs=8, **QUICK, **toys.TINY_ESIM).folder


@pytest.fixture(scope="session")
def tiny_judge(data, cloze, tiny_esim):
    return storyend.train("logic", cloze, out=data / "judge", esim=tiny_esim, **QUICK, **toys.TINY_LOGIC).folder


@pytest.fixture(scope="session")
def tiny_base(data):
    """The folder of a tiny Hugging Face model of the given kind."""
    pytest.importorskip("peft")
    return cache(lambda kind: tiny_models.make(kind, data / f"base-{kind}"))


@pytest.fixture(scope="session")
def tiny_lm(data, roc, tiny_base):
    return storyend.train("lm", roc, out=data / "lm", base=tiny_base("llama"), epochs=30, **QUICK).folder


@pytest.fixture(scope="session")
def knowledge(data):
    path = data / "knowledge.txt"
    path.write_text(
        "kite /r/RelatedTo outside\nUsedFor\tboat\tsailing\nAnn built a sled\txReact\thappy\ndrum /r/IsA clock\n"
    )
    return path
