from random import Random

import pytest

import storyend
from storyend import StoryEndError
from storyend.inference.judge import FAILED_CHECK_SCORE
from tests import toys

ENDINGS = ["She won first prize.", "She had to start again."]


@pytest.fixture(scope="module")
def judge():
    return storyend.load_judge()


def test_the_bundled_judge_chooses():
    choice = storyend.choose(toys.MARA, ENDINGS)
    assert (choice.choice, choice.best.text, choice.tie) == (2, ENDINGS[1], False)
    assert sum(ending.probability for ending in choice.endings) == pytest.approx(1)


def test_the_order_of_the_endings_changes_nothing(judge):
    endings = [f"She baked {k} more {'big ' * (k % 5)}loaves." for k in range(64)]
    shuffled = Random(0).sample(endings, 64)
    assert set(judge.choose(toys.MARA, endings).endings) == set(judge.choose(toys.MARA, shuffled).endings)


def test_a_score_alone_and_in_a_batch_agree(judge):
    items = [
        (toys.MARA, ENDINGS),
        ("It rained.", ["We got wet.", "We sang.", "Oh."]),
        ("Bo ran far. " * 70, ["He slept."]),
    ]
    together = [ending.score for choice in judge.choose_many(items) for ending in choice.endings]
    alone = [judge.choose(story, [ending]).best.score for story, endings in items for ending in endings]
    assert together == pytest.approx(alone, abs=1e-4)


CHEATS = ["!!!", "asdf qwer zxcv", "ha ha ha ha", "smoke filled the kitchen", toys.MARA]


def test_no_cheat_ranks_above_a_sound_ending(judge, tiny_judge, diagnoser):
    for model in (judge, tiny_judge, diagnoser):
        assert min(storyend.choose(toys.MARA, [*ENDINGS, *CHEATS], model=model).ranks[2:]) == 3
    assert judge.choose(toys.MARA, ["фывапролдж", "Ganó el premio en la feria.", "Bo sank."]).choice == 3


def test_a_cheat_ranks_last_however_low_the_judges_scores_are(tiny_base, tmp_path):
    sound = "She had to start again, and bought more flour for the next loaf."
    model = f"hf:{tiny_base('llama')}"
    choice = storyend.choose(toys.MARA, ["!", sound], model=model)
    assert (choice.choice, choice.best.score < FAILED_CHECK_SCORE) == (2, True)
    # By its likelihood alone, which is what `evaluate` compares, the shorter ending wins.
    item = {"story": toys.MARA, "ending1": "!", "ending2": sound, "label": 2}
    report = storyend.evaluate(toys.write_jsonl(tmp_path / "item.jsonl", [item]), model=model)
    assert report.systems[0].metrics["accuracy"].value == 0


def test_a_function_keeps_its_own_scores():
    choice = storyend.choose(toys.MARA, ["!!!", "Oh dear."], model=lambda story, ending: -len(ending))
    assert [ending.score for ending in choice.endings] == [-3, -8]


def test_a_lone_ending_has_no_probability_and_equal_endings_tie(judge):
    assert judge.choose(toys.MARA, ["Oh."]).to_dict()["endings"][0]["probability"] is None
    tied = judge.choose(toys.MARA, ["She cried.", " She  cried."])
    assert (tied.tie, tied.choice, tied.best.probability) == (True, 1, 0.5)


@pytest.mark.parametrize(
    ("endings", "cause"),
    [([], "from 1 to 64"), (["A."] * 65, "from 1 to 64"), (["A.", " "], "ending 2 is empty"), ("A.", "must be a list")],
)
def test_bad_endings_are_refused(judge, endings, cause):
    with pytest.raises(StoryEndError, match=cause):
        judge.choose(toys.MARA, endings)


@toys.needs_data
def test_the_2018_validation_set_sets_off_the_leak_warning(judge):
    items = list(storyend.read_stories(toys.DATA / "cloze" / "2018-validation.csv"))[:50]
    assert "overlap the data that logic was trained on" in storyend.evaluate(items, model=judge).warnings[0]
