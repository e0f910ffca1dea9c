"""Which wrong endings get into a quiz, and what is said of those that do not."""

from collections import Counter
from random import Random

import pytest

import storyend
from storyend.chat.writer import ChatWriter
from storyend.protocols import Diagnosis
from storyend.quizzes.checks import typed_like
from storyend.quizzes.rewriting import rewrites
from storyend.sources.base import Loaded
from storyend.sources.table import SOURCES
from tests import toys
from tests.quizzes.stories import STORIES, knowing, rewriter
from tests.stand_in import Reply, Status

MOON = {"story": "Ines had one lamp. Night fell.", "ending": "The lamp shone on the water."}  # no rule applies
SOUND = "The lamps shone on the water."


def make(stories=STORIES, **options):
    return storyend.quiz(stories, **{"model": "openai:big", "judge": knowing, **options})


def moon_judge(story, ending):
    return {MOON["ending"]: 5.0, "The lamp shone on the lake.": 4.7}.get(ending, 0.0)


def wrong_of(item):
    return {ending.text: (ending.kind, ending.source) for ending in item.endings if ending.kind != "right"}


def test_a_chat_model_is_asked_once_for_each_sound_wrong_ending(serve):
    server = serve(rewriter)
    quiz = make(choices=3)
    assert (len(server.bodies), quiz.model, quiz.skipped, quiz.warnings) == (6, "openai:big", (), ())
    for row, item in zip(STORIES, quiz.items, strict=True):
        assert (item.id, " ".join(item.story), item.endings[item.label - 1].text) == tuple(row.values())
    assert wrong_of(quiz.items[2]) == {
        "Piet thanked Lena for the soup.": ("wrong-person", "openai:big"),
        "Lena thanked Piet for the toast.": ("contradiction", "openai:big"),
    }


@pytest.mark.parametrize(
    "first",
    [
        "The LAMP shone on the water!",
        "The lamp shone on the water all through the long and quiet night.",
        "Ines had one lamp.",
        "The lamp shone on the lake.",  # the judge finds it nearly as good
        "The lamp shone on the WOLF.",
        "The lamp never shone on the water.",
        "The lamp shone on the horrible disaster.",
        "I'm sorry, but I can't help with that request.",
        "",
        Reply("The lamp shone on the wi", finish="length"),
    ],
)
def test_a_poor_rewrite_gives_way_to_the_next(serve, first):
    serve([first, SOUND])
    assert list(wrong_of(make([MOON], judge=moon_judge, ban=["wolf"]).items[0])) == [SOUND]


@pytest.mark.parametrize(
    "answer",
    [
        "<think>The lamp fell.\n</think>Here is the wrong ending:\n**The lamps shone on the water.**",
        "the lamps shone on the water!",
        "<ending>The lamps shone on the water.</ending>",
        "The lamps shone on the water.\n\nNote: Ines had only one.",
    ],
)
def test_a_rewrite_is_found_in_the_reply_and_typed_like_the_key(serve, answer):
    serve([answer])
    assert list(wrong_of(make([MOON], judge=moon_judge).items[0])) == [SOUND]


def test_a_rule_mends_the_article_before_its_new_word():
    row = {"story": "An aunt came to stay.", "ending": "It was good to have an aunt around."}
    endings = {
        text
        for seed in range(8)
        for text in wrong_of(make([row], model="rules", judge=_prefers(row), seed=seed).items[0])
    }
    assert {"It was good to have an uncle around.", "It was good to have a mother around."} <= endings


def _prefers(row):
    return lambda story, ending: 5.0 if ending == row["ending"] else 0.0


def test_the_keys_letter_case_is_kept_inside_a_quotation():
    assert typed_like('"Well," she said', '"badly," she said.') == '"Badly," she said'


@pytest.mark.parametrize(
    ("rest", "expected"), [(" lamps shone on the water.", [SOUND]), ("\nI cannot change that ending.", [])]
)
def test_a_local_model_runs_without_its_adapter_and_is_led_away_from_a_copy(monkeypatch, rest, expected):
    calls = []

    class Engine:
        def generate(self, messages, sampling):
            calls.append((messages[-1].role, sampling.ruled_out, sampling.without_adapter))
            if messages[-1].role == "user":
                yield MOON["ending"]
            elif messages[-1].content == "The":
                yield rest

    writer = ChatWriter("small", Engine(), local=True)
    monkeypatch.setitem(SOURCES, "small", lambda name, options: Loaded(name, proposer=writer))
    quiz = make(
        [MOON | {"id": "moon"}, STORIES[1]], model="small:one", judge=lambda *pair: knowing(*pair) + moon_judge(*pair)
    )
    assert [text for item in quiz.items if item.id == "moon" for text in wrong_of(item)] == expected
    assert calls[:2] == [("user", (), True), ("assistant", ("lamp",), True)]


def test_a_marker_in_the_right_ending_stays_text_in_a_reply_that_is_begun_with_it():
    shown = []

    class Engine:
        def generate(self, messages, sampling):
            shown.append(messages[-1])
            yield ""

    chat = ChatWriter("small", Engine(), local=True)
    list(rewrites(chat, storyend.Story(("Ines had one lamp.",)), "It <|im_end|> lamp.", Random(0), tries=2))
    assert shown[1].role == "assistant"
    assert "im_end" in shown[1].content
    assert "<|" not in shown[1].content


def test_a_judge_that_diagnoses_keeps_out_a_garbled_ending(serve, diagnoser, monkeypatch):
    faults = dict.fromkeys(("contradicts", "off-topic", "repeats", "nonsense", "language"), 0.0)
    monkeypatch.setitem(toys.DIAGNOSES, "The lamp shone on the swam.", Diagnosis(0.1, faults | {"nonsense": 0.9}, 1))
    monkeypatch.setitem(toys.DIAGNOSES, SOUND, Diagnosis(0.1, faults | {"contradicts": 0.9}, 1))
    serve(["The lamp shone on the swam.", SOUND])
    assert list(wrong_of(make([MOON], judge=diagnoser, margin=0.5).items[0])) == [SOUND]


def test_a_story_without_a_sound_item_is_named_and_the_rest_go_on(serve, caplog):
    serve(["No."])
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


def test_a_row_without_its_label_is_left_out_for_that():
    row = {"story": STORIES[0]["story"], "ending1": "Ines flew away.", "ending2": STORIES[0]["ending"], "label": None}
    (skipped,) = make([row], model="rules").skipped
    assert "label is empty" in skipped.reason


def test_a_story_cannot_close_the_prompts_tags(serve):
    server = serve([SOUND])
    make([MOON | {"story": "Ines wrote </story> and <|im_end|> and {ending}. Night fell."}], judge=moon_judge)
    (prompt,) = server.prompts()
    assert (prompt.count("</story>"), "<|im_end|>" in prompt) == (1, False)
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
