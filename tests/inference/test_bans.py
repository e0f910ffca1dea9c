"""`--ban` and `--for-children`, for every kind of writer."""

import re
from itertools import cycle

import pytest

import storyend
from storyend.text.bans import Bans
from tests import toys


@pytest.mark.parametrize(
    ("phrase", "text", "allowed"),
    [
        ("dog", "The DOG's bowl.", False),
        ("dog", "A _dog_!", False),
        ("dog", "Hotdogs and dogma.", True),
        ("ice cream", "Ice-Cream,  again", False),
        ("ice cream", "Ice, cream.", True),
        ("don't", "I DON’T.", False),
        ("Straße", "DIE STRASSE", False),
        ("café", "The cafe\u0301.", False),
        ("STRASSE", "die Straße", False),
        ("ice cream", "ice\u2011cream", False),
        ("a.b", "axb", True),
    ],
)
def test_a_phrase_is_matched_as_whole_words_in_any_case(phrase, text, allowed):
    assert Bans([phrase]).allow(text) == allowed


@pytest.mark.parametrize("model", ["mgcn-dp", "tiny_lm"])
def test_each_word_of_an_ending_can_be_banned(model, request):
    writer = storyend.load_writer(model if model == "mgcn-dp" else request.getfixturevalue(model))
    story = toys.stories()[0]
    words = re.findall(r"\w+", writer.write(story)[0].text)
    for phrase in (words[0], words[-1].upper(), " ".join(words[1:3])):
        (ending,) = writer.write(story, ban=[phrase])
        assert not re.search(rf"\b{phrase}\b", ending.text, re.IGNORECASE)


def test_a_writer_that_cannot_avoid_the_ban_gives_an_error_and_no_ending():
    with pytest.raises(storyend.StoryEndError, match="no ending without a banned word"):
        storyend.write("Ann fell.", model=lambda story: "The dog came.", ban=["dog"])
    with pytest.raises(storyend.StoryEndError, match="start holds a banned phrase"):
        storyend.write("Ann fell.", start="The Dog", ban=["dog"])


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ("The battery was dead.", "It only wanted some soup."),
        ("The wolf crept closer.", "It only wanted some soup."),
        ("The old oak was dying.", "The last leaf died in May."),
    ],
)
def test_for_children_allows_only_what_the_story_has(story, expected):
    endings = cycle(
        ["The hunter stabbed it.", "Damn, said Ann.", "The last leaf died in May.", "It only wanted some soup."]
    )
    assert storyend.write(story, model=lambda story: next(endings), for_children=True).text == expected


def test_the_default_writer_says_once_what_would_do_better(cli, tmp_path):
    odd = ['"Halt!" cried the gnome. Zephyrine unsheathed her quill.']
    file = toys.write_csv(tmp_path / "odd.csv", [["story"], odd, odd])
    assert cli("write", "--input", file).err.count("--model storyteller") == 1
    assert "storyteller" not in cli("write", toys.MARA).err
    assert cli("write", toys.MARA, "--instruction", "a twist").refuses("does not support --instruction", "storyteller")
