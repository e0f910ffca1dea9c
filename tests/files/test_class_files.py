"""A class's file gives every pupil's ending, whatever its columns are called."""

import logging

import openpyxl
import pytest

from storyend import StoryEndError
from storyend.files.class_list import read_class_list
from storyend.files.entries import read_class
from storyend.files.options import ReadOptions
from storyend.storage.opening import Source

SOUND = [["Bo", "She had to start again."], ["Cy", "She sold it as toast."]]
SHORT = [["Al", "The end"], ["Di", ""], ["Ed", "no idea"]]


@pytest.fixture(params=["csv", "xlsx"])
def saved(request, tmp_path):
    def save(rows):
        file = tmp_path / f"class.{request.param}"
        if request.param == "csv":
            file.write_text("".join(",".join(row) + "\n" for row in rows))
        else:
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(file)
        return file

    return save


@pytest.mark.parametrize("pupils", [SHORT + SOUND, SOUND + SHORT + SOUND], ids=["short first", "short between"])
@pytest.mark.parametrize(
    "top",
    [
        [["Pupil", "My ending"]],
        [["Kind", "Schluss"]],
        [["Name", "How does the story end?"]],
        [["Class", "5b"], ["Name", "Answer"]],
        [["Klasse:", "5b"], ["Kind", "Schluss"]],
        [["Klasse", "5b"], [], ["Kind", "Schluss"]],
    ],
    ids=str,
)
def test_a_short_answer_is_not_taken_for_the_header(saved, top, pupils):
    entries = read_class(saved(top + pupils), ReadOptions())
    assert list(map(list, zip(entries.labels(), entries.endings, strict=True))) == pupils


def test_without_a_header_the_first_pupil_is_not_lost(saved):
    file = saved(SOUND)
    with pytest.raises(StoryEndError, match="--layout lines"):
        read_class(file, ReadOptions())
    assert read_class(file, ReadOptions(layout="lines")).endings == [ending for _, ending in SOUND]


def test_what_was_skipped_is_said(saved, caplog):
    caplog.set_level(logging.INFO, "storyend")
    read_class(saved([["Class 5b"], ["Name", "Answer"], *SOUND]), ReadOptions())
    assert caplog.messages[-1].endswith("column Answer; skipped 1 row above the header")


def test_a_line_that_is_not_json_spoils_only_its_own_row(tmp_path):
    file = tmp_path / "class.jsonl"
    file.write_text('{"name": "Al", "ending": "She won."}\n{"name": "Bo", "ending": "He lost."},\n')
    first, second = read_class_list(Source(file)).pupils()
    assert (first.ending, first.error) == ("She won.", None)
    assert "not valid JSON" in second.error


@pytest.mark.parametrize("answer", ["she won", "The end", "dunno", "Help!", "a happy ending", ""])
def test_without_a_header_a_fragment_does_not_cost_the_first_pupil(saved, answer):
    file = saved([["Ann", answer], *SOUND])
    with pytest.raises(StoryEndError, match="--layout lines"):
        read_class(file, ReadOptions())
    if answer:
        assert read_class(file, ReadOptions(layout="lines")).labels() == ["Ann", "Bo", "Cy"]


def test_a_header_that_could_be_a_pupils_row_is_named(saved, caplog):
    read_class(saved([["Ann", "Nothing"], *SOUND]), ReadOptions())
    assert "Ann, Nothing is taken for the header. If it is a pupil's, pass --layout lines" in caplog.text


def assert_read_alike(file):
    entries = read_class(file, ReadOptions())
    assert list(map(list, zip(entries.labels(), entries.endings, strict=True))) == SOUND
    assert [[pupil.name, pupil.ending] for pupil in read_class_list(Source(file), header=True).pupils()] == SOUND


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Name|Answer|Comment", "{0}|{1}|See me after class {0}."),
        ("Name|Plan|Write an ending", "{0}|{0} has a plan.|{1}"),
        ("Email|Name of pupil|Answer", "{0}@school.test|{0}|{1}"),
        ("Ending|ID", "{1}|{0}"),
    ],
)
def test_review_and_the_page_pick_the_same_columns(saved, header, row):
    assert_read_alike(saved([header.split("|"), *(row.format(*pupil).split("|") for pupil in SOUND)]))


@pytest.mark.parametrize("above", ["", "# Class 5b\n\nThese were written on Monday.\n\n"])
@pytest.mark.parametrize("column", ["Ending", "Answer", "How does the story end?"])
@pytest.mark.parametrize("line", ["| {} | {} |\n", "{} | {}\n"])
def test_a_markdown_table_is_read(tmp_path, above, column, line):
    file = tmp_path / "class.md"
    file.write_text(above + "".join(line.format(*row) for row in [["Name", column], [":--", "---"], *SOUND]))
    assert_read_alike(file)
