import json

import storyend
from storyend.evaluation import standard_split
from tests import toys


def test_check_says_what_is_odd(tmp_path, cli):
    rows = [["id", "story", "mood"], ["a", "It fell. It broke.", "x"], ["a", "it fell , it broke", "x"]]
    outcome = cli("check", toys.write_csv(tmp_path / "f.csv", rows))
    assert outcome.status == 0
    for phrase in ("2 read, plain table", "not read: mood", "1 with an id that", "1 repeated", "1 of one sentence"):
        assert phrase in outcome.out


def test_check_lists_every_bad_row(tmp_path, cli):
    file = toys.write_csv(tmp_path / "f.csv", [["id", "story"], [1, ""], [2, "Fine."], [3, ""]])
    outcome = cli("check", file)
    assert (outcome.status, outcome.out.count("story is empty")) == (2, 2)
    assert cli("check", file, "--skip-bad").status == 0


def test_check_finds_shared_stories_across_layouts(tmp_path, cli):
    (tmp_path / "whole.txt").write_text(f"A new one.\n{toys.MARA.lower()} she had to start again\n")
    files = [toys.EXAMPLES / "stories.csv", toys.EXAMPLES / "cloze.csv", tmp_path / "whole.txt"]
    overlaps = json.loads(cli("check", *files, "--format", "json").out)["overlaps"]
    assert [overlap["ids"] for overlap in overlaps] == [["bread", "kitten", "race", "camp"], ["2"], []]


def test_split_keeps_the_standard_order_and_reports_what_it_misses(tmp_path, roc, cli, monkeypatch):
    keys = [standard_split.whole_key(story) for story in storyend.read_stories(roc)]
    standard = {"validation": [keys[5], keys[2], keys[5]], "test": [keys[9], "000000000000", keys[2]]}
    monkeypatch.setattr(standard_split, "standard_keys", standard.get)
    outcome = cli("split", roc, "--out", tmp_path)
    ids = {part: [row["storyid"] for row in toys.read_csv(tmp_path / f"{part}.csv")] for part in (*standard, "train")}
    assert (ids["validation"], ids["test"], len(ids["train"])) == (["s5", "s2", "s5"], ["s9", "s2"], 45)
    assert "1 of the 3 standard test stories are missing" in outcome.err
    assert cli("split", tmp_path / "train.csv", "--out", tmp_path).refuses("also an input")


@toys.needs_data
def test_split_finds_the_standard_sets(tmp_path):
    parts = {part: toys.read_csv(toys.DATA / "rocstories" / f"{part}.csv") for part in standard_split.HELD_OUT}
    rows = sorted(list(row.values()) for own in parts.values() for row in own)
    download = toys.write_csv(tmp_path / "all.csv", [toys.ROC_HEADER, *rows, *toys.roc_rows()])
    assert storyend.split(download, out=tmp_path) == {"train": 48, "validation": 4081, "test": 4081}
    for part in parts:
        made, standard = (
            storyend.read_stories(folder / f"{part}.csv") for folder in (tmp_path, toys.DATA / "rocstories")
        )
        assert list(map(standard_split.whole_key, made)) == list(map(standard_split.whole_key, standard))


@toys.needs_data
def test_the_2018_validation_set_overlaps_the_2016_one():
    files = [toys.DATA / "cloze" / f"{year}-validation.csv" for year in (2016, 2018)]
    assert storyend.check(files).overlaps[0].count == 1556
