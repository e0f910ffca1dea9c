"""The destination is checked before any work, and results outlast one that fails later."""

import errno
import io
import os
import sys
from pathlib import Path

import pytest

import storyend
from storyend import StoryEndError

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices")
ENDINGS = "ANN FELL.\nBO ROSE.\n"


@pytest.fixture(autouse=True)
def stories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text("story\nAnn fell.\nBo rose.\n")


def shout(story):
    return story.upper()


def never(story):
    raise AssertionError("the model ran")


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("a.xls", r"cannot be saved as \.xls.*\.xlsx"),
        ("a.DOCX", r"cannot be saved as \.docx"),
        ("a.pdf.gz", r"cannot be saved as \.pdf"),
        ("new/", "names a folder"),
        (".", "names a folder"),
        ("new/a.txt", "new/a.txt cannot be written"),
        ("in.csv", "also an input"),
    ],
)
def test_a_destination_that_cannot_work_is_refused_before_any_work(output, cause):
    with pytest.raises(StoryEndError, match=cause):
        storyend.write_file("in.csv", output=output, model=never)
    assert os.listdir() == ["in.csv"]


def test_the_longest_name_can_be_an_output():
    storyend.write_file("in.csv", output="a" * 255, model=shout)
    assert Path("a" * 255).read_text() == ENDINGS


@needs_linux
def test_an_open_descriptor_is_appended_to_and_never_replaced():
    Path("log").write_text("before\n")
    with Path("log").open("a") as log:
        Path("link").symlink_to(f"/dev/fd/{log.fileno()}")  # as /dev/stdout is
        storyend.write_file("in.csv", output="link", model=shout)
        with pytest.raises(StoryEndError, match="workbook cannot be added"):
            storyend.write_file("in.csv", output="link", format="xlsx", model=never)
        log.write("after\n")
    assert Path("log").read_text() == f"before\n{ENDINGS}after\n"


@pytest.mark.parametrize("format", ["text", "jsonl", "json", "csv"])
def test_standard_output_gets_each_row_before_the_next_is_written(monkeypatch, format):
    received = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(received, encoding="utf-8"))
    has_first_row = []

    def watching(story):
        has_first_row.append(b"ANN FELL." in received.getvalue())
        return story.upper()

    storyend.write_file("in.csv", format=format, model=watching)
    assert has_first_row == [False, True]


def test_results_are_kept_if_another_program_holds_the_output_by_the_end(monkeypatch):
    def held(draft, target):
        raise PermissionError(errno.EACCES, "Access is denied")

    Path("out.txt").write_text("old")
    monkeypatch.setattr(Path, "replace", held)
    with pytest.raises(StoryEndError, match=r"out\.txt cannot be replaced.*out-2\.txt.*Excel"):
        storyend.write_file("in.csv", output="out.txt", model=shout)
    assert (Path("out.txt").read_text(), Path("out-2.txt").read_text()) == ("old", ENDINGS)


def test_results_are_kept_if_the_disk_is_full_by_the_end(monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    stories_run = []

    def counted(story):
        stories_run.append(story)
        return story.upper()

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(StoryEndError, match=r"(?s)out\.txt cannot be written \(No space.*keeps 2 finished rows"):
            storyend.write_file("in.csv", output="out.txt", model=counted)
    storyend.write_file("in.csv", output="out.txt", model=counted, resume=True)
    assert (len(stories_run), Path("out.txt").read_text()) == (2, ENDINGS)


@needs_linux
def test_a_full_device_is_named():
    with pytest.raises(StoryEndError, match=r"/dev/full cannot be written \(No space"):
        storyend.write_file("in.csv", output="/dev/full", model=shout)
