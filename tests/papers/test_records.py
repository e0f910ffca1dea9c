import json

import pytest

import storyend
from docs.make_results import PAGE, renewed
from storyend.papers import publishing
from storyend.papers.recipes import Recipe
from storyend.papers.results import SHIPPED, SHIPPED_LONG, Results
from tests import toys

RECIPE, RESULTS, LONG = Recipe(), Results(), Results(SHIPPED_LONG)


def test_the_manuals_tables_are_those_of_the_records():
    page = PAGE.read_text(encoding="utf-8")
    assert page == renewed(page), "run: python -m docs.make_results"
    assert all(RECIPE.rows[name].title.replace("`", "") in page.replace("\\", "") for name in RECIPE.rows)


@pytest.mark.parametrize("name", RECIPE.rows)
def test_every_row_has_a_record_of_todays_recipe(name):
    record, row = RESULTS.record(name), RECIPE.rows[name]
    trained = row.architecture or row.variant_of
    assert record["settings"] == json.loads(json.dumps(RECIPE.settings(name, "cpu") if trained else {}))
    assert (record["write"], RESULTS.has_outputs(name)) == (row.write, not row.outputs)


def test_every_record_belongs_to_a_row():
    assert {path.name.partition(".")[0] for path in SHIPPED.iterdir()} == {*RECIPE.rows, "floors", "long"}


def test_the_long_records_are_of_todays_recipe():
    data = publishing.table_data(RECIPE, "encoders", LONG)
    assert data["unfinished"] == []
    for row in data["rows"]:
        assert row["settings"] == RECIPE.settings(row["row"], "long")


@toys.needs_data
@pytest.mark.parametrize(("file", "metric"), [("rocstories/test.csv", "bleu2"), ("cloze/2016-test.csv", "accuracy")])
def test_baselines_score_as_their_records_say_and_follow_the_stories_order(file, metric):
    stories = list(storyend.read_stories(toys.DATA / file))[::-1]
    mine = [story.ending or "1" for story in stories]
    _, *baselines = storyend.evaluate(stories, outputs={"mine": mine}, baselines=True).systems
    assert len(baselines) > 1
    for system in baselines:
        record = RESULTS.record(system.name) or LONG.record(system.name.removesuffix("-long"))
        assert system.metrics[metric].value == pytest.approx(record["figures"][metric]["value"])
        assert system.metrics[metric].p is not None


def test_baselines_are_refused_on_other_stories(cli, roc):
    assert cli("evaluate", "--data", roc, "--baselines").refuses("standard ROCStories test set", "storyend split")


def test_a_table_names_the_cpus_only_where_its_minutes_come_from_several():
    data = publishing.table_data(RECIPE, "judge-ablations", RESULTS)
    assert not any("CPU" in note for note in publishing.notes(data))
    data["rows"][-1]["processor"] = "Abacus"
    assert any("Abacus (content unit only)" in note for note in publishing.notes(data))
