import json

import pytest

import storyend
from docs.make_results import PAGE, renewed
from storyend.metrics.commonest import commonest
from storyend.papers import publishing
from storyend.papers.recipes import Recipe
from storyend.papers.results import SHIPPED, SHIPPED_LONG, Results
from tests import toys

RECIPE, RESULTS, LONG = Recipe(), Results(), Results(SHIPPED_LONG)
SCORED_TABLES = [name for name, table in RECIPE.tables.items() if not table.shows]


def results_of(table):
    return Results(RECIPE.tables[table].results_folder(SHIPPED))


def test_the_manuals_tables_are_those_of_the_records():
    page = PAGE.read_text(encoding="utf-8")
    assert page == renewed(page), "run: python -m docs.make_results"
    assert all(RECIPE.rows[name].title.replace("`", "") in page.replace("\\", "") for name in RECIPE.rows)


@pytest.mark.parametrize(("table", "name"), [(table, row) for table in SCORED_TABLES for row in RECIPE.rows_of(table)])
def test_every_row_has_a_record_of_todays_recipe(table, name):
    results, row = results_of(table), RECIPE.rows[name]
    record = results.record(name)
    trained = row.architecture or row.variant_of
    assert record["settings"] == json.loads(json.dumps(RECIPE.settings(name, "cpu") if trained else {}))
    assert (record["write"], results.has_outputs(name)) == (row.write, not row.outputs)


def test_every_shipped_file_belongs_to_a_row():
    files = [path for path in SHIPPED.rglob("*") if path.is_file()]
    assert {path.name.partition(".")[0] for path in files} == {*RECIPE.rows, "floors"}


def test_the_long_records_are_of_todays_recipe():
    data = publishing.table_data(RECIPE, "encoders", LONG)
    assert data["unfinished"] == []
    for row in data["rows"]:
        assert row["settings"] == RECIPE.settings(row["row"], "long")


@pytest.mark.parametrize("table", [table for table in SCORED_TABLES if RECIPE.tables[table].task == "stories"])
def test_no_shipped_writer_gives_one_ending_to_over_a_twentieth_of_the_stories(table):
    shares = {
        (results.folder.name, row): commonest(results.outputs(row)).ending.share
        for results in (results_of(table), LONG)
        for row in filter(results.has_outputs, RECIPE.rows_of(table))
    }
    assert max(shares.values()) <= 0.05, shares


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


@toys.needs_data
def test_the_storyteller_is_a_baseline_only_for_the_stories_that_it_ended():
    stories = list(storyend.read_stories(toys.DATA / "rocstories/test.csv"))

    def baselines(part):
        report = storyend.evaluate(part, outputs={"mine": [story.ending for story in part]}, baselines=True)
        return {system.name: system.metrics["bleu2"].value for system in report.systems}

    recorded = results_of("chat").record("storyteller")["figures"]["bleu2"]["value"]
    assert baselines(stories[:500])["storyteller"] == pytest.approx(recorded)
    assert "storyteller" not in baselines(stories[490:510])


def test_baselines_are_refused_on_other_stories(cli, roc):
    assert cli("evaluate", "--data", roc, "--baselines").refuses("standard ROCStories test set", "storyend split")


def test_a_table_names_the_cpus_only_where_its_minutes_come_from_several():
    data = publishing.table_data(RECIPE, "judge-ablations", RESULTS)
    assert not any("CPU" in note for note in publishing.notes(data))
    data["rows"][-1]["processor"] = "Abacus"
    assert any("Abacus (content unit only)" in note for note in publishing.notes(data))
