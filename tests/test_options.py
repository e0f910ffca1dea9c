"""The options are the same in Python, on the command line and in HTTP, and a type checker knows them."""

import inspect
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import pytest
import typer

import storyend
from storyend.cli.app import app
from storyend.files.options import ReadOptions
from storyend.keywords import EngineKeywords, FileName, ReadKeywords, RequestKeywords, described_keywords
from storyend.options import EngineOptions, Request
from storyend.web.schemas import Write
from tests import toys


@pytest.mark.parametrize(
    ("keywords", "model"), [(RequestKeywords, Request), (ReadKeywords, ReadOptions), (EngineKeywords, EngineOptions)]
)
def test_keywords_agree_with_the_models(keywords, model):
    described = described_keywords(keywords)
    assert described.keys() == model.model_fields.keys()
    for name, (annotation, help) in described.items():
        field = model.model_fields[name]
        accepted = {tuple[str, ...]: Sequence[str], Path | None: FileName}.get(field.annotation, field.annotation)
        assert annotation == accepted | None, name
        if stated := re.search(r"\(default: (.*?)\)", help.text):
            assert stated[1] == str(field.default), name


def test_every_option_is_a_flag_and_an_http_key_with_its_limits():
    flags = {parameter.name for parameter in typer.main.get_command(app).commands["write"].params}
    assert set(Request.names()) - flags == {"avoid"}
    assert set(Request.names()) - Write.model_fields.keys() == {"prompt", "examples", "shots"}
    assert {"type": "integer", "minimum": 1, "maximum": 256} in Write.model_json_schema()["properties"]["beam"]["anyOf"]


def test_an_option_that_was_ignored_in_silence_is_warned_of(cli, tiny_writer):
    outcome = cli("write", "Ann fell.", "--model", tiny_writer, "--longest-copy", 3)
    assert (outcome.status, "--longest-copy has no effect" in outcome.err) == (0, True)


def public_functions():
    for name in storyend.__all__:
        member = getattr(storyend, name)
        if inspect.isfunction(member):
            yield member
    for loaded in (storyend.Writer, storyend.Judge):
        yield from (method for name, method in vars(loaded).items() if inspect.isfunction(method) and name[0] != "_")


@pytest.mark.parametrize("function", list(public_functions()), ids=lambda function: function.__qualname__)
def test_a_public_function_says_what_its_arguments_mean(function):
    entries = re.findall(r"^    ([*\w, ]+):", inspect.getdoc(function), re.MULTILINE)
    documented = set(re.findall(r"\w+", " ".join(entries)))
    assert documented == inspect.signature(function).parameters.keys() - {"self"}


RIGHT = [
    'text: str = storyend.write("x", mood="sad", top_k=3, model=lambda story: story.sentences[0]).text',
    'first: storyend.Ending = storyend.write("x", n=2, judge=lambda story, ending: len(ending))[0]',
    'storyend.write_file("a.csv", n=2, story_column="Text", skip_bad=True, seed=1)',
    'storyend.evaluate("a.csv", model=["lm", "best"], outputs={"mine": ["x"]}, decode="sample")',
]
WRONG = [
    'storyend.write("x", temprature=1.0)',
    'storyend.write("x", mood="glad")',
    'storyend.write("x", beam="5")',
    'storyend.load_writer().write("x", sentence=2)',
    'storyend.write_file("a.csv", skip_bad="yes")',
    'storyend.choose_file("a.csv", mood="sad")',
    'storyend.read_stories("a.csv", story_colum="Text")',
    'storyend.evaluate("a.csv", top_p="high")',
    'storyend.rate_sheet("a.csv", out="b", jugde="logic")',
]


def test_mypy_catches_a_misspelt_or_mistyped_option(tmp_path):
    lines = ["import storyend", *RIGHT, *WRONG]
    (tmp_path / "calls.py").write_text("\n".join(lines))
    # From the project's root, where the source has just been checked and is in mypy's cache.
    command = [sys.executable, "-m", "mypy", "src", tmp_path / "calls.py"]
    report = subprocess.run(command, cwd=toys.ROOT, capture_output=True, text=True, check=False).stdout
    faulted = {lines[int(number) - 1] for number in re.findall(r"calls\.py:(\d+): error", report)}
    assert faulted == set(WRONG), report
