"""The checks that need no model."""

import pytest

from storyend.findings import check_ending
from storyend.text.english import is_other_language
from storyend.text.stories import as_story
from tests import toys

STORY = as_story(toys.MARA)


@pytest.mark.parametrize(
    ("ending", "sentence"),
    [
        ("The loaf came out black.", 4),
        ("smoke filld the kitchen!!", 3),
        ("And the loaf came out very black. The End.", 4),
        ("she forgot to set the timer smoke filled the kitchen", 2),
        (toys.MARA, 1),
    ],
)
def test_a_copy_is_found_however_it_is_typed(ending, sentence):
    assert [(each.kind, each.sentence) for each in check_ending(STORY, ending)] == [("repeats", sentence)]


@pytest.mark.parametrize(
    "ending", ["!!!", "123 456", "😀😀", "asdf qwer zxcv", "sdkjfh skdjfh wieur", "aaaaaaa", "blah blah blah"]
)
def test_gibberish_is_nonsense(ending):
    assert [each.kind for each in check_ending(STORY, ending)] == ["nonsense"]


@pytest.mark.parametrize(
    "ending",
    [
        "The next loaf came out golden.",
        "The loaf came out white.",
        "Smoke filled the kitchen. She opened a window.",
        "shee maek nu bred",
        "she cryed and bakd agen",
        "Tick. Tick. Tick.",
        "Brrr! Ugh!",
        "Nooooo!",
        "Mara ate a croissant at the café.",
        '"C\'est la vie," she said with a smile.',
        "Xiuying and Przemysław helped.",
    ],
)
def test_an_odd_or_misspelt_ending_passes(ending):
    assert (check_ending(STORY, ending), is_other_language(ending)) == ((), False)


@pytest.mark.parametrize(
    "ending",
    ["Mara tuvo que empezar de nuevo.", "Sie musste von vorne anfangen.", "Она начала заново.", "她只好重新开始。"],
)
def test_another_language_is_not_taken_for_gibberish(ending):
    assert (check_ending(STORY, ending), is_other_language(ending)) == ((), True)
