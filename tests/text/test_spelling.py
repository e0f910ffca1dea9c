from random import Random

import pytest

from storyend.text import spelling
from storyend.text.opposites import opposite
from storyend.text.parser import load_parser
from storyend.text.words import words_of

KNOWN = {"smoke", "filled", "the", "room", "baked", "she", "I", "Tom", "saw", ".", "bread"}


@pytest.mark.parametrize(
    ("sentences", "forms"),
    [
        (["Zephyrine baked bread.", "Smoke filled the room."], "Zephyrine baked bread . smoke filled the room ."),
        (["She saw Tom."], "she saw Tom ."),
        (["i saw tom."], "I saw Tom ."),
    ],
)
def test_only_names_keep_their_capitals(sentences, forms):
    found = spelling.story_forms(load_parser("parser").parse(sentences), KNOWN)
    assert " ".join(word for sentence in found for word in sentence) == forms


@pytest.mark.parametrize(
    ("tokens", "typed"),
    [
        ("she did n't like Mara 's well - done steak .", "She didn't like Mara's well-done steak."),
        ("he ca n't pay $ 5 , or 10 % !", "He can't pay $5, or 10%!"),
        ("I can not leave at 9 p.m. .", "I cannot leave at 9 p.m."),
        ("a owl ate an mouse and an hour passed .", "An owl ate a mouse and an hour passed."),
        ("iPhones are fun .", "iPhones are fun."),
    ],
)
def test_tokens_come_out_as_typed(tokens, typed):
    assert spelling.as_typed(tokens.split()) == typed


@pytest.mark.parametrize(
    ("story", "ending", "whole"),
    [
        ("Mr. Okafor dug .", "Mr. was glad .", "Mr. Okafor was glad ."),
        ("Mr. Okafor met Mr. Lee .", "Mr. Lee was glad .", "Mr. Lee was glad ."),
        ("dr. lee came .", "I thanked dr. .", "I thanked dr. lee ."),
        ("Anne - Marie sang .", "Anne 's song won .", "Anne - Marie 's song won ."),
        ("Anne - Marie sang .", "Anne - Marie won .", "Anne - Marie won ."),
        ("Dr. Diaz - Oye came .", "Dr. left .", "Dr. Diaz - Oye left ."),
        ("Bo saw the Dr. today . X - ray", "the Dr. left .", "the Dr. left ."),
    ],
)
def test_a_name_is_written_whole(story, ending, whole):
    assert " ".join(spelling.whole_names(ending.split(), story.split())) == whole


def test_an_ending_is_learnt_with_one_stop_and_no_quotes():
    assert spelling.one_sentence(["he", "said", '"', "no", "!", '"']) == ["he", "said", "no", "!"]
    assert spelling.one_sentence(["he", "left", "..."]) == ["he", "left", "."]


def test_words_are_split_from_their_clitics():
    assert words_of("Bo’s dog didn't BARK.") == ["bo", "'s", "dog", "did", "n't", "bark", "."]


def test_opposites():
    assert opposite("Bo wasn't hungry.", Random(0)) == "Bo was hungry."
    assert opposite("Bo won the game.", Random(0)) == "Bo lost the game."
    assert opposite("Bo built a kite.", Random(0)) is None
