"""A flag that has no effect gets a warning, once, and a flag that has one gets none."""

import re

import pytest

import storyend
from storyend.sources.base import LoadOptions
from storyend.sources.chat_models import ChatModel
from storyend.sources.presets import PRESETS, Preset
from storyend.web.pool import ModelPool
from tests import toys

STORY = "Ann built a kite. She took it outside."
STORIES = toys.EXAMPLES / "stories.csv"


def warned(text):
    return re.findall(r"--([\w-]+) has no effect", text)


@pytest.mark.parametrize(
    ("flags", "unused"),
    [
        ("--temperature 0.7 --top-k 3 --top-p 0.5 --seed 1", ["temperature", "top-k", "top-p", "seed"]),
        ("--candidates 3 --writer-weight 1 --samples 4", ["candidates", "writer-weight", "samples"]),
        ("--decode sample --temperature 2 --beam 2", ["beam"]),
        ("--decode consensus --temperature 2 --beam 2 --samples 4", []),
        ("--temperature 2 -n 2", []),
        ("--temperature 2 --mood happy", []),
        ("--temperature 2 --ban kite", []),
        ("--temperature 2 --candidates 3 --judge JUDGE", []),
        ("--candidates 3 -n 3 --judge JUDGE", ["candidates"]),
        ("--concurrency 2 --context 512 --sheet 2 --device cpu", ["sheet", "concurrency", "context"]),
    ],
)
def test_a_search(flags, unused, cli, tiny_writer, tiny_judge):
    outcome = cli("write", STORY, "--model", tiny_writer, *flags.replace("JUDGE", tiny_judge).split())
    assert (outcome.status, warned(outcome.err)) == (0, unused)


class Engine:
    def generate(self, messages, sampling):
        yield "The wind carried it far away."


@pytest.mark.parametrize(
    ("options", "unused"),
    [
        ({"temperature": 1, "top_p": 0.5, "seed": 1}, []),
        ({"top_p": 0.5, "n": 2}, []),
        ({"top_p": 0.5, "mood": "sad"}, ["top-p"]),
        ({"temperature": 1, "decode": "greedy"}, ["temperature"]),
    ],
)
def test_a_chat_model(options, unused, caplog):
    storyend.Writer(ChatModel("chat", Engine(), identity=1, local=False), LoadOptions()).write(STORY, **options)
    assert warned(caplog.text) == unused


def test_a_preset_has_its_own_options_and_its_own_judge(tiny_writer, tiny_judge, monkeypatch, caplog):
    monkeypatch.setitem(PRESETS, "picky", Preset(tiny_writer, tiny_judge, {"decode": "consensus", "samples": 20}, ""))
    storyend.write(STORY, model="picky", candidates=3, temperature=1)
    storyend.write(STORY, model="picky", decode="beam")
    assert warned(caplog.text) == []


def test_once_for_a_file_and_once_for_a_loop(cli, tiny_writer, caplog):
    assert warned(cli("write", "--input", STORIES, "--model", tiny_writer, "--top-k", 3).err) == ["top-k"]
    caplog.clear()
    for _ in range(2):
        storyend.write(STORY, model=tiny_writer, top_k=3)
    assert warned(caplog.text) == ["top-k"]


def test_evaluate(cli, tiny_writer, tmp_path):
    command = ["evaluate", "--data", STORIES, "--top-k", 3]
    assert warned(cli(*command, "--model", tiny_writer, "--output-column", "a").err) == ["output-column", "top-k"]
    (tmp_path / "o.txt").write_text("It fell.\n" * 8)
    assert warned(cli(*command, "--outputs", tmp_path / "o.txt", "--device", "cpu").err) == ["top-k", "device"]


def test_a_served_writer_logs_nothing(tiny_writer, caplog):
    served = ModelPool([tiny_writer], LoadOptions(), queue=1).first("writer")
    with caplog.at_level("INFO", "storyend"):
        assert served.writer().write(STORY, temperature=2, candidates=3)
    assert not caplog.records
