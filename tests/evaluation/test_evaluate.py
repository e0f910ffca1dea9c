import json

import pytest

import storyend
from tests import toys

STORIES = toys.EXAMPLES / "stories.csv"
ROWS = toys.read_csv(STORIES)
REFERENCES = [row["sentence5"] for row in ROWS]


def lines(path, texts):
    path.write_text("".join(f"{text}\n" for text in texts))
    return path


def values(system, *names):
    return tuple(round(system.metrics[name].value, 1 if name == "distinct2" else 2) for name in names)


@toys.needs_data
def test_the_published_outputs_and_the_floors_get_their_known_figures():
    published = [toys.DATA / "published-outputs" / name for name in ("grf.txt", "shgn.txt")]
    report = storyend.evaluate(toys.DATA / "rocstories" / "test.csv", outputs=published)
    assert [
        values(row, "bleu1", "bleu2", "bleu4", "distinct2", "length_ratio") for row in report.systems + report.floors
    ] == [
        (27.00, 11.44, 3.70, 37.2, 0.92),
        (25.93, 9.60, 2.76, 18.7, 0.98),
        (21.14, 6.93, 1.55, 52.2, 0.83),
        (21.74, 6.31, 1.02, 56.5, 0.93),
        (15.01, 1.93, 0.13, 54.3, 1.00),
        (28.30, 6.92, 0.71, 27.7, 0.96),
    ]
    assert not report.warnings
    guan = storyend.evaluate(toys.DATA / "rocstories" / "test.post", outputs=published[1], convention="whitespace")
    assert values(guan.systems[0], "bleu1", "bleu2") == (25.62, 9.40)


def test_json_lists_models_then_outputs_with_tests_after_the_first(tmp_path, tiny_writer, cli):
    mine = lines(tmp_path / "mine.txt", REFERENCES)
    given = ["--outputs", f"gold={mine}", "--outputs", mine, "--model", tiny_writer]
    report = json.loads(
        cli("evaluate", "--data", STORIES, *given, "--format", "json", "--items", tmp_path / "i.csv").out
    )
    assert [system["name"] for system in report["systems"]] == [tiny_writer, "gold", "mine.txt"]
    assert (report["count"], len(report["floors"])) == (8, 4)
    assert "convention:story|count:8" in report["signature"]
    assert report["systems"][0]["metrics"]["bleu2"].keys() == {"value", "low", "high"}
    assert report["systems"][1]["metrics"]["bleu4"] == pytest.approx(
        {"value": 100, "low": 100, "high": 100, "p": 1 / 1001, "p_adjusted": 1 / 1001}
    )
    assert [(row["reference"], row["gold"]) for row in toys.read_csv(tmp_path / "i.csv")] == [
        (r, r) for r in REFERENCES
    ]


def test_lists_of_strings():
    assert values(storyend.evaluate(["a b c d"], outputs=["a b x y"]).systems[0], "bleu1") == (50,)
    report = storyend.evaluate(storyend.read_stories(STORIES), outputs={"a": REFERENCES, "b": [""] * 8})
    assert [values(system, "bleu2") for system in report.systems] == [(100,), (0,)]


@pytest.mark.parametrize("extension", ["txt", "jsonl", "csv", "xlsx"])
def test_what_write_saves_scores_as_the_model_does(tmp_path, tiny_writer, extension):
    storyend.write_file(STORIES, model=tiny_writer, output=tmp_path / f"out.{extension}")
    model, saved = storyend.evaluate(STORIES, model=tiny_writer, outputs=tmp_path / f"out.{extension}").systems
    assert saved.outputs == model.outputs


def test_a_table_is_joined_by_id_and_repeated_ids_in_order(tmp_path):
    data = toys.write_csv(tmp_path / "d.csv", [["id", "story", "ending"], *([id, "A.", "B."] for id in "aba")])
    outputs = toys.write_csv(tmp_path / "o.csv", [["id", "ending"], ["b", "2"], ["a", "1"], ["a", "3"]])
    assert storyend.evaluate(data, outputs=outputs).systems[0].outputs == ("1", "2", "3")


def test_a_skipped_row_is_left_out_for_every_system(tmp_path):
    data = toys.write_csv(tmp_path / "d.csv", [["story", "ending"], ["A.", "B."], ["", "C."], ["D.", "E."]])
    report = storyend.evaluate(data, outputs=lines(tmp_path / "o.txt", ["B.", "junk", ""]), skip_bad=True)
    assert (report.count, report.systems[0].outputs) == (2, ("B.", ""))


@pytest.mark.parametrize(
    ("outputs", "convention", "warning"),
    [
        (REFERENCES, "whitespace", None),
        ([f"{text} <eos>" for text in REFERENCES], "story", "special tokens such as <eos>"),
        ([f"\x1b[32m{text}\x1b[0m" for text in REFERENCES], "story", "colour codes"),
        ([" ".join(list(row.values())[2:]) for row in ROWS], "story", "repeat the story"),
        (["endings", *REFERENCES[:-1]], "story", "shifted"),
        ([*REFERENCES[1:], "The end."], "story", "shifted"),
        ([text.replace(".", " .") for text in REFERENCES], "whitespace", "spaced differently"),
        ([text.replace(".", " .") for text in REFERENCES], "story", None),
    ],
)
def test_what_silently_ruins_a_score_is_warned_of(outputs, convention, warning):
    warnings = storyend.evaluate(STORIES, outputs=outputs, convention=convention).warnings
    assert [warning in text for text in warnings] == [True] * bool(warning)


def test_a_name_stays_text_in_markdown_and_latex(tmp_path, cli):
    given = ["evaluate", "--data", STORIES, "--outputs", f"a|b_<i>&\\x={lines(tmp_path / 'o', REFERENCES)}", "--output"]
    assert cli(*given, tmp_path / "r.md").status == cli(*given, tmp_path / "r.tex").status == 0
    assert r"| a\|b\_\<i\>\&\\x | 100.00 |" in (tmp_path / "r.md").read_text()
    assert r"a\textbar{}b\_\textless{}i\textgreater{}\&\textbackslash{}x & 100.00" in (tmp_path / "r.tex").read_text()


def test_tied_endings_share_the_credit(tmp_path, tiny_judge):
    data = toys.write_csv(
        tmp_path / "c.csv", [["story", "ending1", "ending2", "label"], ["A kite.", "Same.", "Same.", 2]]
    )
    for name in ("o.jsonl", "o.csv"):
        storyend.choose_file(data, model=tiny_judge, output=tmp_path / name)
    report = storyend.evaluate(data, model=tiny_judge, outputs=[tmp_path / "o.jsonl", tmp_path / "o.csv"])
    assert [values(system, "accuracy") for system in report.systems] == [(50,)] * 3


def test_choices_and_pairs_are_scored_by_accuracy(tmp_path, nli, tiny_esim):
    choices = lines(tmp_path / "o.txt", [1, 2, 1, ""])
    assert values(storyend.evaluate(toys.EXAMPLES / "cloze.csv", outputs=choices).systems[0], "accuracy") == (50,)
    report = storyend.evaluate(nli, model=tiny_esim)
    assert values(report.systems[0], "accuracy") + values(report.floors[0], "accuracy") == (100, 33.33)


def test_swapping_stories_leaves_the_endings(cloze, tiny_judge, monkeypatch):
    seen, model = [], storyend.load_judge(tiny_judge).loaded.model
    score = model.score
    monkeypatch.setattr(model, "score", lambda stories: seen.extend(stories) or score(stories))
    storyend.evaluate(cloze, model=tiny_judge, swap_stories=True)
    items = toys.cloze_items()
    assert (seen[0].sentences, set(seen[0].candidates)) == (items[1].sentences, set(items[0].candidates))


def test_a_grader_compares_each_ending_with_the_reference(tiny_judge):
    report = storyend.evaluate(STORIES, outputs={"same": REFERENCES, "none": [""] * 8}, grader=tiny_judge)
    assert [values(system, "grader") for system in report.systems] == [(50,), (0,)]


def test_data_that_a_model_was_trained_on_sets_off_a_warning(cloze, tiny_judge):
    assert "43 of the 48 items" in storyend.evaluate(cloze, model=tiny_judge).warnings[0]
    assert not storyend.evaluate(toys.EXAMPLES / "cloze.csv", model=tiny_judge).warnings


def test_bad_requests(tmp_path, cli, cloze, tiny_writer, tiny_judge):
    def evaluate(data, *more):
        return cli("evaluate", "--data", data, *more)

    short = lines(tmp_path / "short.txt", REFERENCES[1:])
    assert evaluate(STORIES, "--outputs", short).refuses("7 outputs", "8 rows")
    assert evaluate(STORIES, "--outputs", tmp_path / "nowhere.txt").refuses("does not exist")
    assert evaluate(STORIES, "--outputs", short, "--output", short).refuses("also an input")
    assert evaluate(STORIES, "--convention", "mine").refuses("story, whitespace, 13a")
    assert evaluate(cloze, "--model", tiny_writer).refuses("is a writer", "a judge is wanted")
    assert evaluate(cloze, "--outputs", lines(tmp_path / "zero.txt", [0] * 48)).refuses("out of range")
    assert evaluate(STORIES, "--model", tiny_writer, "--judge", tiny_judge, "--grader", tiny_judge).refuses(
        "also grade"
    )


def test_swapped_stories_are_not_compared_with_unswapped_ones(cloze):
    plain, swapped = (
        storyend.evaluate(cloze, model=lambda story, ending: len(ending), swap_stories=swaps) for swaps in (False, True)
    )
    assert swapped.signature == plain.signature.replace("|accuracy|", "|accuracy|swapped|") != plain.signature
    with pytest.raises(storyend.StoryEndError, match="without --swap-stories"):
        storyend.evaluate(cloze, swap_stories=True, baselines=True)


def test_json_keeps_a_name_as_it_is_spelt(capsys):
    storyend.evaluate(["She won."], outputs={"Zoë": ["She lost."]}, format="json")
    assert '"name": "Zoë"' in capsys.readouterr().out
