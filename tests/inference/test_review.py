import json

import openpyxl
import pytest

import storyend
from storyend.sources import presets
from tests import toys
from tests.stand_in import prompt_of, stand_in

SPANISH = "Mara tuvo que empezar de nuevo."
TOO_LONG = "She baked one more loaf. " * 400


def found(review):
    return [[(finding.kind, finding.sentence) for finding in ending.findings] for ending in review.endings]


def test_each_ending_gets_its_fit_and_its_likeliest_fault(diagnoser):
    review = storyend.review(toys.MARA, list(toys.DIAGNOSES), model=diagnoser)
    assert [ending.fit for ending in review.endings] == [0.9, 0.6, 0.2, 0.1]
    assert found(review) == [[], [("language", None)], [("contradicts", 2)], [("off-topic", None)]]
    assert 'sentence 2: "She forgot to set the timer."' in review.endings[2].findings[0].message
    assert review.warnings == ()


def test_a_check_overrules_a_judge_that_is_fooled(diagnoser):
    review = storyend.review(toys.MARA, ["!!!", "asdf qwer zxcv", "Smoke filled the kitchen."], model=diagnoser)
    assert found(review) == [[("nonsense", None)], [("nonsense", None)], [("repeats", 3)]]
    assert {ending.fit for ending in review.endings} == {0}


def test_an_endings_review_does_not_depend_on_the_others():
    judge = storyend.load_judge("logic")
    endings = [f"She baked {number} more loaves. Everyone liked them." for number in range(70)]
    together = judge.review(toys.MARA, endings).endings
    assert [ending.text for ending in together] == endings
    for index in (0, 69):
        (alone,) = judge.review(toys.MARA, [endings[index]]).endings
        assert (alone.fit, alone.findings) == (pytest.approx(together[index].fit, abs=2e-4), together[index].findings)


def test_a_workbook_comes_back_with_a_message_in_each_row_that_was_not_reviewed(cli, diagnoser, tmp_path):
    book = openpyxl.Workbook()
    endings = [toys.SOUND, None, SPANISH, TOO_LONG, toys.CONTRADICTING]
    for row in [("Pupil", "Answer"), *zip(("Aiko", "Bo", "Cruz", "Di", "Eve"), endings, strict=True)]:
        book.active.append(row)
    book.create_sheet("Marks")["A1"] = "=1+1"
    book.save(tmp_path / "class.xlsx")

    flags = ("-i", tmp_path / "class.xlsx", "--ending-column", "Answer", "-o", tmp_path / "out.xlsx")
    outcome = cli("review", toys.MARA, *flags, "--model", diagnoser)
    assert (outcome.status, outcome.err.splitlines()[-1]) == (0, "2 endings reviewed, 1 with findings; 3 not reviewed")
    saved = openpyxl.load_workbook(tmp_path / "out.xlsx")
    header, *rows = saved.worksheets[0].values
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    assert (list(columns["Answer"]), saved["Marks"]["A1"].value) == (endings, "=1+1")
    assert columns["fit"] == (0.9, None, None, None, 0.2)
    assert (columns["findings"], columns["sentence"]) == ((*[None] * 4, "contradicts"), (*[None] * 4, 2))
    sound, empty, spanish, too_long, _ = columns["error"]
    assert (sound, empty) == (None, "There is no ending here.")
    assert "in English" in spanish
    assert "2,000" in too_long or "2000" in too_long


def test_text_names_each_pupil_and_shows_no_control_character(cli, diagnoser, tmp_path):
    rows = [["Pupil", "My ending"], ["Ai\x1b[2Jko", toys.SOUND], ["Bo", ""], ["Cy", toys.FAULTY]]
    lines = cli("review", toys.MARA, "-i", toys.write_csv(tmp_path / "c.csv", rows), "--model", diagnoser).out
    assert "\x1b" not in lines
    assert lines.splitlines()[1:] == [
        "  fit 90%, no findings",
        "Bo:",
        "  not reviewed: There is no ending here.",
        f"Cy: {toys.FAULTY}",
        "  fit 60%",
        "  language: The English has mistakes. Check the spelling and the grammar.",
    ]


def test_a_file_of_stories_keeps_its_bad_rows_in_place(cli, diagnoser, tmp_path):
    rows = [["story", "ending1", "ending2"], [toys.MARA, toys.OFF_TOPIC, SPANISH], ["", "A.", "B."]]
    file = toys.write_csv(tmp_path / "in.csv", [*rows, [toys.MARA, toys.SOUND, toys.FAULTY]])
    outcome = cli("review", "-i", file, "--model", diagnoser, "--format", "jsonl")
    first, bad, last = map(json.loads, outcome.out.splitlines())
    assert list(first) == ["id", "story", "endings", "model", "warnings"]
    assert [ending["fit"] for ending in (*first["endings"], *last["endings"])] == [0.1, None, 0.9, 0.6]
    assert list(first["endings"][0]["findings"][0]) == ["kind", "sentence", "message"]
    assert "row 3" in bad["error"]


@pytest.mark.parametrize("kind", ["deberta", "llama"])
def test_an_ending_that_the_judge_would_cut_is_not_reviewed(tiny_base, kind):
    review = storyend.review(toys.MARA, ["Ann built a kite. " * 60, "Ann was sad."], model=f"hf:{tiny_base(kind)}")
    cut, whole = review.endings
    assert (cut.fit, whole.error) == (None, None)
    assert cut.error.startswith("The ending has 240 words, too many for")


def test_a_judge_that_only_scores_gives_a_rough_fit_and_says_so(tiny_judge):
    for model in (tiny_judge, lambda story, ending: 0.0):
        review = storyend.review(toys.MARA, [toys.SOUND, "!!!"], model=model)
        assert 0 < review.endings[0].fit < 1
        assert found(review)[1] == [("nonsense", None)]
        assert "not calibrated" in review.warnings[-1]


def test_a_chat_models_rating_is_the_fit_in_any_language_that_the_story_has():
    pytest.importorskip("openai")
    with stand_in(lambda body: "80" if SPANISH in prompt_of(body) else "20") as server:
        judge = storyend.load_judge("openai:big", base_url=server.url)
        review = judge.review("Mara hizo un pan para la feria. El pan se quemó en el horno.", [SPANISH, "", "No."])
    assert [ending.fit for ending in review.endings] == [0.8, None, 0.2]


def test_without_the_extra_the_default_judge_is_logic(monkeypatch):
    monkeypatch.setattr(presets, "has_extra", lambda: False)
    assert storyend.review(toys.MARA, [toys.SOUND]).model == "logic"


def test_wrong_usage_is_refused(cli, tmp_path):
    assert cli("review", toys.MARA, "--model", "logic").refuses("--ending")
    assert cli("review", toys.MARA, "-e", "Oh.", "--model", "mgcn-dp").refuses("a judge is wanted")
    assert cli("review", toys.MARA, "-e", "Oh.", "-o", tmp_path / "a.txt", "--resume").refuses("one story")
    file = toys.write_csv(tmp_path / "class.csv", [["Pupil", "Answer"], ["Aiko", toys.SOUND]])
    assert cli("review", toys.MARA, "-i", file, "--ending-column", "Ending").refuses("Answer")
