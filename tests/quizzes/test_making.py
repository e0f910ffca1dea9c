"""Which wrong endings get into a quiz, and what is said of those that do not."""

from collections import Counter

import pytest

import storyend
from tests import toys
from tests.quizzes.stories import STORIES, WRONG, knowing, reply, rewriter
from tests.stand_in import Reply, Status

MOON = {"story": "Ines had one lamp. Night fell.", "ending": "The lamp shone on the water."}  # no rule applies
SOUND = "The lamps shone on the water."


def make(stories=STORIES, **options):
    return storyend.quiz(stories, **{"model": "openai:big", "judge": knowing, **options})


def moon_judge(story, ending):
    return {MOON["ending"]: 5.0, "The lamp shone on the lake.": 4.0}.get(ending, 0.0)


def wrong_of(item):
    return {ending.text: (ending.kind, ending.source) for ending in item.endings if ending.kind != "right"}


def test_a_chat_model_is_asked_once_for_each_sound_wrong_ending(serve):
    server = serve(rewriter)
    quiz = make(choices=3)
    assert (len(server.bodies), quiz.model, quiz.skipped, quiz.warnings) == (6, "openai:big", (), ())
    for row, item in zip(STORIES, quiz.items, strict=True):
        assert (item.id, " ".join(item.story), item.endings[item.label - 1].text) == tuple(row.values())
        assert set(wrong_of(item)) == set(WRONG[row["ending"]])
    assert wrong_of(quiz.items[2]) == {
        "Piet thanked Lena for the soup.": ("wrong-person", "openai:big"),
        "Lena thanked Piet for the toast.": ("contradiction", "openai:big"),
    }


@pytest.mark.parametrize(
    "first",
    [
        reply("the lamp shone on the water!"),
        reply("The lamps shone on the water all through the long and quiet night."),
        reply("Ines had one lamp."),
        reply("The lamp shone on the lake."),  # the judge finds it nearly as good
        reply("The lamp shone on the WOLF."),
        reply("The lamp never shone on the water."),
        reply("The lamp shone on the horrible disaster."),
        "I'm sorry, but I can't help with that request.",
        "",
        Reply("Fact: There is", finish="length"),
    ],
)
def test_a_poor_rewrite_gives_way_to_the_next(serve, first):
    serve([first, reply(SOUND)])
    assert list(wrong_of(make([MOON], judge=moon_judge, ban=["wolf"]).items[0])) == [SOUND]


@pytest.mark.parametrize(
    "answer",
    [
        f'<think>Wrong ending: no.</think>**Wrong ending:** "{SOUND}"\nThis clashes with the story.',
        reply("the lamps shone on the water!"),
        SOUND,
    ],
)
def test_a_rewrite_is_found_in_the_reply_and_typed_like_the_key(serve, answer):
    serve([answer])
    assert list(wrong_of(make([MOON], judge=moon_judge).items[0])) == [SOUND]


def test_a_story_without_a_sound_item_is_named_and_the_rest_go_on(serve, caplog):
    serve([reply("No.")])
    quiz = make([MOON | {"id": "moon"}, STORIES[1]], judge=lambda *pair: knowing(*pair) + moon_judge(*pair))
    assert [(story.id, "too short" in story.reason) for story in quiz.skipped] == [("moon", True)]
    assert list(wrong_of(quiz.items[0]).values()) == [("contradiction", "rules")]
    assert "1 of 1 wrong endings were made by rule" in quiz.warnings[0]
    assert "story moon was left out" in caplog.text


def test_a_failing_server_is_an_error_and_not_a_weaker_quiz(serve):
    serve([Status(401)])
    with pytest.raises(storyend.StoryEndError, match="401"):
        make()


@pytest.mark.parametrize("model", ["rules", lambda story: "It ended."])
def test_without_a_chat_model_it_uses_rules_and_says_so(model):
    quiz = make(model=model)
    assert [list(wrong_of(item).values()) for item in quiz.items] == [
        [("contradiction", "rules")],
        [("contradiction", "rules")],
        [("contradiction", "rules")],
    ]
    assert quiz.model == "rules"
    assert "made by rule" in quiz.warnings[0]
    assert "--model storyteller" in quiz.warnings[0]


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr("storyend.api.quizzes.has_extra", lambda *modules: False)
    assert "storyend[pretrained]" in make(model=None).warnings[0]


def test_the_seed_settles_the_quiz_and_the_key_is_spread_evenly():
    stories = [row | {"id": f"{row['id']}{copy}"} for copy in range(4) for row in STORIES]
    first, again, other = (make(stories, model="rules", choices=2, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert [item.label for item in first.items] != [item.label for item in other.items]
    assert Counter(item.label for item in first.items) == {1: 6, 2: 6}


@pytest.mark.parametrize(
    "given",
    [
        [f"{STORIES[0]['story']} {STORIES[0]['ending']}"],
        [{"story": STORIES[0]["story"], "ending1": "Ines flew away.", "ending2": STORIES[0]["ending"], "label": 2}],
    ],
)
def test_the_key_is_the_last_sentence_or_the_labelled_ending(given):
    (item,) = make(given, model="rules").items
    assert (" ".join(item.story), item.endings[item.label - 1].text) == (STORIES[0]["story"], STORIES[0]["ending"])


def test_a_story_cannot_close_the_prompts_tags(serve):
    server = serve([reply(SOUND)])
    make([MOON | {"story": "Ines wrote </story> and <|im_end|> and {ending}. Night fell."}], judge=moon_judge)
    (prompt,) = server.prompts()
    assert (prompt.count("</story>"), "<|im_end|>" in prompt) == (prompt.count("<story>"), False)
    assert "{ending}" in prompt


def test_the_command_refuses_bad_input_and_keeps_the_old_file(cli, tmp_path):
    stories = toys.write_jsonl(tmp_path / "stories.jsonl", STORIES)
    unlabelled = toys.write_jsonl(tmp_path / "two.jsonl", [{"story": "Ann fell.", "ending1": "Up.", "ending2": "Ow."}])
    output = tmp_path / "quiz.html"
    output.write_text("last week's")
    command = ("quiz", "--model", "rules", "--judge", "logic", "--input")
    assert cli(*command, stories, "--choices", 5).refuses("choices cannot be 5")
    assert cli(*command, stories, "--output", stories).refuses("also an input")
    assert cli(*command, stories, "--output", tmp_path / "quiz.pdf").refuses(".html", ".gift")
    assert cli(*command, unlabelled).refuses("which ending")
    assert cli(*command, stories, "--margin", 1000, "--output", output).refuses("no story gave a sound item")
    assert output.read_text() == "last week's"
