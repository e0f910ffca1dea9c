"""An interrupted run keeps its finished rows, and --resume goes on to the same bytes."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import storyend
from storyend import Ending, StoryEndError
from storyend.sources.base import Loaded
from storyend.sources.table import SOURCES
from tests import toys
from tests.stand_in import Status, prompt_of, stand_in


class Model:
    """Writes and judges in batches, and its scores depend on the batch, as a network's last digits do."""

    supports = frozenset()

    def __init__(self):
        self.stories_run = 0
        self.stop_after = None

    def _begin(self, stories):
        if self.stop_after is not None and self.stories_run >= self.stop_after:
            raise KeyboardInterrupt
        self.stories_run += len(stories)
        return len(stories) / 7

    def propose(self, stories, request):
        score = self._begin(stories)
        return [[Ending(f"Zoë said: {story}", score, warnings=("odd",))] for story in stories]

    def score(self, stories):
        score = self._begin(stories)
        return [[score * len(text) / 9 for text in story.candidates] for story in stories]


@pytest.fixture
def model(monkeypatch, tmp_path):
    model = Model()
    monkeypatch.setitem(SOURCES, "toy", lambda name, options: Loaded(name, proposer=model, scorer=model))
    monkeypatch.chdir(tmp_path)
    rows = [[f"Ann had {number} hens.", "She sold them.", "They flew far away.", 1] for number in range(150)]
    toys.write_csv(tmp_path / "cloze.csv", [["story", "ending1", "ending2", "label"], *rows])
    toys.write_csv(tmp_path / "in.csv", [["story", "ending"], *(row[:2] for row in rows), ["", "No story."]])
    return model


WRITE = ("write", "-i", "in.csv", "--skip-bad", "--model", "toy:a")
CHOOSE = ("choose", "-i", "cloze.csv", "--model", "toy:a")
REVIEW = ("review", "-i", "cloze.csv", "--model", "toy:a")
EVALUATE = ("evaluate", "--data", "in.csv", "--skip-bad", "--model", "toy:a", "--model", "toy:b", "--grader", "toy:c")


def interrupted(cli, model, *command, after=100):
    model.stories_run, model.stop_after = 0, after
    outcome = cli(*command)
    model.stop_after = None
    assert outcome.status == 1
    return outcome


@pytest.mark.parametrize(
    ("command", "output", "after"),
    [
        (WRITE, "out.jsonl", 100),
        (WRITE, "out.xlsx", 1),
        (CHOOSE, "out.csv", 100),
        (REVIEW, "out.jsonl", 100),
        (EVALUATE, "out.json", 400),
    ],
)
def test_a_resumed_run_gives_the_same_bytes_and_runs_no_story_twice(cli, model, command, output, after):
    assert cli(*command, "-o", f"whole-{output}").status == 0
    all_stories = model.stories_run
    said = interrupted(cli, model, *command, "-o", output, after=after).err
    assert f"{output}.unfinished.jsonl keeps {model.stories_run} finished rows" in said
    assert "--resume" in said
    assert not Path(output).exists()
    assert cli(*command, "-o", output, "--resume").status == 0
    assert Path(output).read_bytes() == Path(f"whole-{output}").read_bytes()
    assert model.stories_run == all_stories
    assert set(os.listdir()) == {"in.csv", "cloze.csv", output, f"whole-{output}"}


def test_a_class_is_resumed_at_the_pupil_where_it_stopped_and_only_for_the_same_story(model):
    endings = ["She sold them.", "", "!!!", "They flew away.", "She ate eggs."]
    toys.write_csv(Path("class.csv"), [["pupil", "ending"], *enumerate(endings)])
    judged, stops = [], ["They flew away."]

    def judge(story, ending):
        if ending in stops:
            stops.remove(ending)
            raise KeyboardInterrupt
        judged.append(ending)
        return len(ending) / 7

    options = {"story": "Ann had hens.", "output": "out.csv", "model": judge, "resume": True}
    with pytest.raises(KeyboardInterrupt):
        storyend.review_file("class.csv", **options)
    with pytest.raises(StoryEndError, match="the story changed"):
        storyend.review_file("class.csv", **options | {"story": "Bo had ducks."})
    storyend.review_file("class.csv", **options)
    assert judged == [ending for ending in endings if ending]
    storyend.review_file("class.csv", **options | {"output": "whole.csv"})
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert set(os.listdir()) == {"in.csv", "cloze.csv", "class.csv", "out.csv", "whole.csv"}


def test_a_batch_that_was_cut_short_in_the_journal_is_run_again_whole(cli, model):
    cli(*WRITE, "-o", "whole.jsonl")
    interrupted(cli, model, *WRITE, "-o", "out.jsonl")
    journal = Path("out.jsonl.unfinished.jsonl")
    journal.write_bytes(journal.read_bytes()[:-1000])
    interrupted(cli, model, *WRITE, "-o", "out.jsonl", "--resume", after=1)
    assert cli(*WRITE, "-o", "out.jsonl", "--resume").status == 0
    assert (model.stories_run, Path("out.jsonl").read_bytes()) == (150 - 64, Path("whole.jsonl").read_bytes())


def test_a_changed_input_or_option_is_refused_and_loses_nothing(cli, model):
    resume = (*WRITE, "-o", "out.txt", "--resume")
    interrupted(cli, model, *resume)
    kept = Path("out.txt.unfinished.jsonl").read_bytes()
    assert cli(*resume, "--seed", 3).refuses("--seed was not given, and is now 3", "out.txt.unfinished.jsonl")
    assert cli(*resume, "--model", "toy:b").refuses('--model was "toy:a"')
    assert cli(*resume, "--judge", "toy:b").refuses("--judge")
    with Path("in.csv").open("a") as stories:
        stories.write("Bo fell.,He rose.\n")
    assert cli(*resume).refuses("the input changed")
    assert Path("out.txt.unfinished.jsonl").read_bytes() == kept


def test_a_run_without_resume_warns_and_keeps_the_earlier_rows_until_it_ends(cli, model):
    interrupted(cli, model, *WRITE, "-o", "out.txt")
    assert "This run starts again" in interrupted(cli, model, *WRITE, "-o", "out.txt", "--seed", 1, after=1).err
    model.stories_run = 0
    assert cli(*WRITE, "-o", "out.txt", "--resume").status == 0
    assert model.stories_run == 150 - 128


def test_resume_needs_a_file_of_stories_and_an_output_file(cli, model):
    assert cli(*WRITE, "--resume").refuses("--output FILE")
    assert cli(*EVALUATE, "--resume").refuses("--output FILE")
    assert cli("write", "Bo fell.", "-o", "out.txt", "--resume").refuses("one story")


def test_another_file_of_the_journals_name_is_left_alone(cli, model):
    Path("out.txt.unfinished.jsonl").write_text("mine")
    assert cli(*WRITE, "-o", "out.txt").refuses("in the way")
    assert Path("out.txt.unfinished.jsonl").read_text() == "mine"


def test_two_runs_cannot_share_an_output(model):
    def second_run(story):
        storyend.write_file("cloze.csv", output="out.txt", model="toy:a")

    with pytest.raises(StoryEndError, match="another run is writing"):
        storyend.write_file("cloze.csv", output="out.txt", model=second_run)
    assert set(os.listdir()) == {"in.csv", "cloze.csv"}


KILLED_AT_THE_THIRD = """
import os, signal, storyend

def echo(story):
    if "2 hens" in story:
        os.kill(os.getpid(), signal.SIGKILL)
    return story.upper()

storyend.write_file("cloze.csv", output="out.txt", model=echo)
"""


def test_a_killed_run_redoes_one_story_and_leaves_nothing_behind(model):
    assert subprocess.run([sys.executable, "-c", KILLED_AT_THE_THIRD], check=False).returncode == -signal.SIGKILL
    stories_run = []

    def echo(story):
        stories_run.append(story)
        return story.upper()

    storyend.write_file("cloze.csv", output="out.txt", model=echo, resume=True)
    assert (stories_run[0], len(stories_run)) == ("Ann had 2 hens.", 148)
    assert Path("out.txt").read_text().splitlines() == [f"ANN HAD {number} HENS." for number in range(150)]
    assert set(os.listdir()) == {"in.csv", "cloze.csv", "out.txt"}


def test_a_server_that_refuses_the_key_halfway_leaves_the_finished_rows(cli, tmp_path, monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.setenv("OPENAI_API_KEY", "secret-key")
    ending = "She found it asleep in the warm bakery."
    stories = toys.write_csv(tmp_path / "in.csv", [["story"], *([f"Ann lost goat {number}."] for number in range(6))])
    write = ("write", "-i", stories, "-o", tmp_path / "out.txt", "--model", "openai:big")
    journal = tmp_path / "out.txt.unfinished.jsonl"

    with stand_in(lambda body: Status(401) if "goat 5" in prompt_of(body) else ending) as server:
        outcome = cli(*write, "--base-url", server.url.replace("//", "//me:secret-word@"))
    assert outcome.refuses("refused the key", "OPENAI_API_KEY", f"{journal} keeps 5 finished rows", "--resume")
    _, *rows = map(json.loads, journal.read_text().splitlines())
    assert sorted((row["id"], row["endings"][0]["text"]) for row in rows) == [(id, ending) for id in "12345"]
    assert "secret" not in journal.read_text()

    with stand_in([ending]) as server:
        assert cli(*write, "--base-url", server.url, "--concurrency", 2, "--resume").status == 0
    assert (len(server.bodies), (tmp_path / "out.txt").read_text().splitlines()) == (1, [ending] * 6)
