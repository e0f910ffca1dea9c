import gzip
import json
import os
import subprocess
import sys

import openpyxl
import pytest

import storyend
from tests import toys

STORIES = toys.EXAMPLES / "stories.csv"
CLOZE = toys.EXAMPLES / "cloze.csv"


def process(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, check=False, **options)


def test_write_prints_one_line_and_nothing_else(cli):
    outcome = cli("write", toys.MARA)
    assert (outcome.status, outcome.out, outcome.err) == (0, f"{storyend.write(toys.MARA)}\n", "")


def test_several_endings_are_lines_for_a_story_and_tabs_for_a_file(cli):
    assert len(cli("write", toys.MARA, "-n", 3).out.splitlines()) == 3
    outcome = cli("write", "--input", STORIES, "-n", 2)
    assert [line.count("\t") for line in outcome.out.splitlines()] == [1] * 8
    assert outcome.err == "read 8 stories, ROCStories layout\n"


def test_write_jsonl(cli, tmp_path):
    assert cli("write", "--input", STORIES, "--output", tmp_path / "o.jsonl.gz").out == ""
    first = json.loads(gzip.decompress((tmp_path / "o.jsonl.gz").read_bytes()).splitlines()[0])
    assert list(first) == ["id", "story", "endings", "model", "judge", "warnings"]
    assert (first["id"], " ".join(first["story"]), first["model"], first["judge"]) == (
        "bread",
        toys.MARA,
        "mgcn-dp",
        None,
    )
    assert list(first["endings"][0]) == ["text", "score"]


def test_standard_input_and_utf8_whatever_the_locale():
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = process("-m", "storyend", "write", "-", "--format", "jsonl", input="Zoë ran.\nShe fell.\n".encode(), env=env)
    assert json.loads(done.stdout.decode())["story"] == ["Zoë ran.", "She fell."]


def test_help_imports_neither_torch_nor_spacy():
    code = (
        "import sys; from storyend.cli.app import run\n"
        "for words in (['--help'], ['write', '--help'], ['models'], ['check', sys.argv[1]]): assert run(words) == 0\n"
        "sys.exit(bool({'torch', 'spacy'} & set(sys.modules)))"
    )
    assert process("-c", code, STORIES).returncode == 0


def test_a_table_keeps_its_columns_and_no_cell_becomes_a_formula(cli, tmp_path):
    rows = [["=who", "story", "generated_ending", "n"], ["=1+1", "@Bo built a kite.", "old", "-3"]]
    file = toys.write_csv(tmp_path / "in.csv", rows)
    assert cli("write", "--input", file, "--output", tmp_path / "o.csv").status == 0
    assert cli("write", "--input", file, "--output", tmp_path / "o.xlsx").status == 0
    assert (tmp_path / "o.csv").read_bytes().startswith(b"\xef\xbb\xbf'=who,")
    (row,) = toys.read_csv(tmp_path / "o.csv")
    assert list(row.values())[:4] == ["'=1+1", "'@Bo built a kite.", "old", "-3"]
    assert row["generated_ending_new"] == str(storyend.write("@Bo built a kite."))
    cells = openpyxl.load_workbook(tmp_path / "o.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=who", "s"), ("=1+1", "s")]
    assert next(storyend.read_stories(tmp_path / "o.csv")).cells["=who"] == "=1+1"


def test_a_cell_too_long_for_a_workbook_is_not_cut(cli, tmp_path):
    file = toys.write_csv(tmp_path / "in.csv", [["story", "notes"], ["It fell.", "x" * 40_000]])
    assert cli("write", "--input", file, "--output", tmp_path / "o.xlsx").refuses("32,767")
    assert list(tmp_path.iterdir()) == [file]


def test_a_bad_row_stops_the_run_before_any_output_or_keeps_its_place(cli, tmp_path):
    file = toys.write_csv(
        tmp_path / "in.csv", [["id", "story"], *([k, "It fell."] for k in range(70)), ["x", ""], ["y", "Oh no."]]
    )
    assert cli("write", "--input", file).refuses("in.csv, row 72", "story is empty", "--skip-bad")
    skipped = cli("write", "--input", file, "--skip-bad")
    assert [bool(line) for line in skipped.out.splitlines()[69:]] == [True, False, True]
    assert skipped.err.count("row 72") == 1
    assert json.loads(cli("write", "--input", file, "--skip-bad", "--format", "jsonl").out.splitlines()[70]).keys() == {
        "id",
        "error",
    }
    cli("write", "--input", file, "--skip-bad", "--output", tmp_path / "o.csv")
    assert [bool(row["error"]) for row in toys.read_csv(tmp_path / "o.csv")[69:]] == [False, True, False]


def test_choose_shows_the_best_ending_and_says_what_a_probability_is(cli):
    outcome = cli("choose", toys.MARA, "--ending", "She won first prize.", "--ending", "She had to start again.\x1b[2J")
    assert outcome.out.startswith("She had to start again.\n")
    assert "not a grade" in outcome.out
    assert "\x1b" not in outcome.out


def test_choose_from_a_file(cli, tmp_path):
    results = [json.loads(line) for line in cli("choose", "--input", CLOZE, "--format", "jsonl").out.splitlines()]
    assert list(results[0]) == ["id", "story", "endings", "choice", "tie", "model", "warnings"]
    choices = [str(result["choice"]) for result in results]
    assert cli("choose", "--input", CLOZE).out.split() == choices
    cli("choose", "--input", CLOZE, "--output", tmp_path / "o.csv")
    assert [row["choice"] for row in toys.read_csv(tmp_path / "o.csv")] == choices


def test_a_classs_endings_come_back_with_a_rank(cli, tmp_path):
    book = openpyxl.Workbook()
    rows = [["Ann", "She won first prize."], ["Bo", None], ["Cy", "She had to start again."]]
    for row in (["Class 4"], ["Pupil", "My ending"], *rows):
        book.active.append(row)
    book.save(tmp_path / "class.xlsx")
    command = ["choose", toys.MARA, "--input", tmp_path / "class.xlsx", "--output", tmp_path / "ranked.xlsx"]
    assert cli(*command).refuses("Pupil, My ending", "--ending-column")
    assert cli(*command, "--ending-column", "my ending").refuses("row 4", "is empty")
    assert cli(*command, "--ending-column", "my ending", "--skip-bad").status == 0
    ranked = [(row[0], row[2]) for row in openpyxl.load_workbook(tmp_path / "ranked.xlsx").active.values]
    assert ranked == [("Class 4", None), ("Pupil", "rank"), ("Ann", 2), ("Bo", None), ("Cy", 1)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["write"], "STORY or --input"),
        (["write", ""], "empty"),
        (["write", STORIES], "--input"),
        (["write", "stories.csv"], "--input"),
        (["write", "Go. " * 13_000], "50,000"),
        (["write", "--input", "nowhere.csv"], "does not exist"),
        (["write", "--input", toys.EXAMPLES], "is a folder"),
        (["write", "--input", STORIES, "--output", STORIES], "also an input"),
        (["write", "--input", STORIES, "--encoding", "klingon"], "no encoding"),
        (["write", "Hi.", "--output", "nowhere/out.txt"], "cannot be written"),
        (["write", "Hi.", "--format", "pdf"], "text, jsonl"),
        (["write", "Hi.", "--format", "xlsx"], "--output"),
        (["write", "Hi.", "--beam", "wide"], "--beam"),
        (["write", "Hi.", "--colour"], "storyend write --help"),
        (["write", "Hi.", "--model", "\x1b[2J"], "\\x1b[2J"),
        (["choose", "Hi."], "--ending"),
        (["choose", "Hi.", "--ending", "A.", "--ending", ""], "ending 2 is empty"),
        (["choose", "Hi.", "--ending", "A.", "--model", "mgcn-dp"], "a judge is wanted"),
    ],
)
def test_bad_input_gets_exit_2_and_its_remedy(cli, arguments, cause):
    assert cli(*arguments).refuses(cause)


def test_anything_else_gets_exit_1_and_a_traceback_only_with_debug(cli, monkeypatch):
    monkeypatch.setattr("storyend.api.models.list_models", lambda: 1 / 0)
    plain, debug = cli("models"), cli("models", "--debug")
    assert (plain.status, "Traceback" in plain.err, "Traceback" in debug.err) == (1, False, True)


def test_the_bundled_models_are_listed_and_fit_their_budget(cli):
    bundled = [model for model in json.loads(cli("models", "--format", "json").out) if model["megabytes"]]
    assert [model["name"] for model in bundled] == [
        "cross-encoder",
        "esim",
        "lm",
        "lm-large",
        "logic",
        "mgcn-dp",
        "parser",
    ]
    assert sum(model["megabytes"] for model in bundled) < 90
