"""From a chat model's reply to an ending, whole and as a stream."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyend import StoryEndError
from storyend.chat.judge import read_rating
from storyend.chat.prompting import as_text
from storyend.chat.writer import ChatWriter
from storyend.inference.writer import Writer
from storyend.sources.base import Loaded, LoadOptions

STORY = "Ines left the gate open. The goat was gone by noon."
ENDING = "She found it asleep in the bakery."


class Scripted:
    """An engine that gives each reply in turn, `size` characters at a time."""

    def __init__(self, replies, size=2):
        self.replies, self.size, self.asked, self.sent = list(replies), size, [], ""

    def generate(self, messages, sampling):
        self.asked.append((messages, sampling))
        reply = self.replies[min(len(self.asked), len(self.replies)) - 1]
        for start in range(0, len(reply), self.size):
            self.sent = reply[: start + self.size]
            yield reply[start : start + self.size]


def writer_of(engine, local=False):
    return Writer(Loaded("chat", proposer=ChatWriter("chat", engine, local=local)), LoadOptions())


@pytest.mark.parametrize(
    "reply",
    [
        ENDING,
        f"<think>\nThe goat likes bread. So: a bakery.\n</think>\n\n{ENDING}",
        f"Okay, the user wants an ending. A goat would go for bread. Keep it short.\n</think>\n\n{ENDING}",
        f"Sure! Here's a short ending for your story:\n\n{ENDING}",
        f"Certainly!\n\n{ENDING}\n\nLet me know if you would like another version.",
        f"Here is one possible ending: {ENDING}",
        f"**Ending:** {ENDING}",
        f"Great story! Here's an ending:\n\n{ENDING}",
        f"A fitting ending for this story would be:\n\n{ENDING}",
        f"Sure, I can help with that.\n\n{ENDING}",
        f"Okay, here's the ending. {ENDING}",
        f'Here\'s a one-sentence ending for "The Goat":\n{ENDING}',
        f"Title: The Goat\n\n_{ENDING}_\n\n---\n\n**Why this works:** it is short.",
        f"1. {ENDING}\n2. It flew away.",
        f"<thought>Bread.</thought>{ENDING}",
        f"<|channel|>analysis<|message|>Bread.<|end|><|channel|>final<|message|>{ENDING}",
        f"Ines left the gate open. {ENDING}",
        f"A possible ending: {ENDING}",
        f'### The Lost Goat\n\n"{ENDING}"',
        f"*{ENDING}*\n\n(Note: this uses the open gate.)",
        f"<ending>{ENDING}</ending>",
        f"Clue: The goat likes bread.\n{ENDING}",
        f"{STORY} {ENDING}",
        f"The goat was gone by noon. {ENDING}",
        f"{ENDING} And so she learnt that gates are for closing. The end.",
        f"\x1b[31m{ENDING}\x07",
    ],
)
@pytest.mark.parametrize("local", [False, True])
def test_only_the_ending_is_kept(reply, local):
    assert writer_of(Scripted([reply]), local).write(STORY)[0].text == ENDING
    assert "".join(writer_of(Scripted([reply]), local).stream(STORY)) == ENDING


@pytest.mark.parametrize(
    "ending",
    [
        "Of course, it was in the bakery.",
        "Here was the culprit at last, chewing her scarf.",
        "Sure enough, the note said: goat found.",
        '"Come back! Please!" Ines shouted.',
        "The story went round the village by dusk.",
        "Gone.",
        "Of course, Ines told the story differently: the goat had opened the gate.",
        "Only one conclusion: the goat had a key.",
        "'Come back! Please come back!' Ines shouted.",
        "Oh f***, she thought.",
    ],
)
def test_an_ending_that_looks_like_a_preamble_is_left_whole(ending):
    assert writer_of(Scripted([ending])).write(STORY)[0].text == ending
    assert "".join(writer_of(Scripted([ending])).stream(STORY)) == ending


@pytest.mark.parametrize(
    "reply",
    [
        "Sure enough, there was a note on the gate:\n\nBack by six.",
        "The last line of the letter read:\n\nCome home.",
        "She took out her pen.\n\nI hope you are well, she began.",
        "The radio crackled.\n\nNote by note, the tune came back.",
    ],
)
def test_no_paragraph_of_a_real_ending_is_dropped(reply):
    assert writer_of(Scripted([reply])).write(STORY, sentences=3)[0].text == reply.replace("\n\n", " ")


def test_a_refusal_is_not_an_ending():
    with pytest.raises(StoryEndError, match="refused to end this story"):
        next(writer_of(Scripted(["I'm sorry, but I can't help with that request."])).stream(STORY))


def test_a_server_that_ignores_the_start_is_asked_again():
    replies = ["It came home by itself.", '"By dusk, it came home."']
    assert "".join(writer_of(Scripted(replies)).stream(STORY, start="By dusk it")) == "By dusk it came home."
    (glued,) = writer_of(Scripted(replies[:1])).write(STORY, start="By dusk")
    assert (glued.text.startswith("By dusk"), "did not begin" in glued.warnings[0]) == (True, True)


def test_a_stream_shows_words_before_the_reply_is_over():
    engine = Scripted([ENDING])
    first = next(writer_of(engine).stream(STORY))
    assert ENDING.startswith(first)
    assert len(engine.sent) < len(ENDING)


def test_a_local_model_is_stopped_once_it_has_written_enough():
    engine = Scripted([ENDING + " Then it rained all day." * 20])
    assert writer_of(engine, local=True).write(STORY, sentences=2)[0].text == f"{ENDING} Then it rained all day."
    assert len(engine.sent) < 100


def test_the_length_fits_the_story_unless_it_is_given():
    engine = Scripted(["One fell. Two fell. Three fell."])
    page = "The road went on and on over the hills. " * 30
    assert writer_of(engine).write(page)[0].text == "One fell. Two fell. Three fell."
    assert writer_of(engine).write(page, sentences=1)[0].text == "One fell."
    wordings = [re.search(r"ending in (.*?)( of|\.)", messages[0].content)[1] for messages, _ in engine.asked]
    assert wordings == ["one short paragraph", "one sentence"]


@pytest.mark.parametrize("reply", ["By dusk it came home.", "by dusk it came home.", " it came home."])
def test_the_start_stands_once_whether_or_not_the_model_repeats_it(reply):
    for local in (False, True):
        assert writer_of(Scripted([reply]), local).write(STORY, start="By dusk")[0].text == "By dusk it came home."
        pieces = writer_of(Scripted([reply]), local).stream(STORY, start="She waited. By dusk")
        assert "".join(pieces) == "She waited. By dusk it came home."


@pytest.mark.parametrize(
    ("start", "reply", "ending"),
    [
        ("She learned the word", " 'sorry' at last.", "She learned the word 'sorry' at last."),
        ("By dusk the goat", "'s bell rang.", "By dusk the goat's bell rang."),
    ],
)
def test_a_clitic_is_joined_to_the_start_and_a_quotation_is_not(start, reply, ending):
    assert writer_of(Scripted([reply]), local=True).write(STORY, start=start)[0].text == ending


def test_a_copy_of_the_story_is_asked_for_again():
    assert "".join(writer_of(Scripted(["Ines left the gate open.", ENDING])).stream(STORY)) == ENDING


def test_a_local_model_goes_back_to_before_a_banned_word_and_rules_it_out():
    engine = Scripted(["She found it in the Bakery at last.", " barn."])
    assert writer_of(engine, local=True).write(STORY, ban=["bakery"])[0].text == "She found it in the barn."
    messages, sampling = engine.asked[1]
    assert (messages[-1], sampling.ruled_out) == (("assistant", "She found it in the"), ("Bakery",))


WORDS = st.sampled_from(
    ["ice", "ICE", "cream", "Cream.", "creamy", "ice-cream", "-", "*ice*", "do\u200bg", "Dog's", "dogma", "ran", "far,"]
)
REPLIES = st.lists(st.lists(WORDS, min_size=1, max_size=9).map(" ".join), min_size=1, max_size=4)


@given(REPLIES, st.integers(1, 7), st.booleans())
def test_no_banned_phrase_is_ever_streamed(replies, size, local):
    shown = ""
    try:
        for piece in writer_of(Scripted(replies, size), local).stream(STORY, ban=["Ice Cream", "dog"]):
            shown += piece
    except StoryEndError as error:
        assert "banned" in str(error) or "repeated" in str(error)  # noqa: PT017
    assert not re.search(r"\b(ice[ -]+cream|dog)\b", shown, re.IGNORECASE)


def test_a_ban_is_of_whole_words():
    reply = "The dogma of the hotdog held."
    assert "".join(writer_of(Scripted([reply], 1), local=True).stream(STORY, ban="dog")) == reply


@pytest.mark.parametrize(
    "marker",
    [
        "<|im_end|>",
        "</story>",
        "<think>",
        "</s>",
        "[INST]",
        "[/INST]",
        "[|user|]",
        "</story >",
        "<start_of_turn>",
        "<|end of text|>",
        "/no_think",
    ],
)
def test_a_templates_marker_in_a_story_stays_text(marker):
    engine = Scripted([ENDING])
    writer_of(engine).write(f"Ines read {marker} aloud. It said {{requirements}}.", instruction=f"say {marker}")
    prompt = engine.asked[0][0][0].content
    assert prompt.count(marker) == (marker == "</story>")
    assert "It said {requirements}." in prompt


def test_ordinary_text_is_not_altered():
    text = "If 3 < 5 and x > 2, I <3 you [sic], and/or [A]."
    assert as_text(text) == text


@pytest.mark.parametrize(
    ("answer", "rating"),
    [
        ("85", 85),
        ("**70**", 70),
        ("8/10", 80),
        ("90. It uses sentence 2.", 90),
        ("From 0 to 100, I say 15.", 15),
        ("I would give it 85 (out of 100).", 85),
        ("Rating: **85**/100", 85),
        ("I'd rate it 85 on a scale of 1 to 100.", 85),
        ("1. It fits sentence 2.\n2. Score: 90", 90),
        ("Between 40 and 60.", None),
        ("Good", None),
        ("250", None),
    ],
)
def test_a_rating_is_read(answer, rating):
    assert read_rating(answer) == rating
