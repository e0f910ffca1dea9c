import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyend import StoryEndError
from storyend.text.cleaning import clean, close_up
from storyend.text.sentences import split_sentences
from storyend.text.stories import as_story, with_full_stop


@pytest.mark.parametrize(
    "marked",
    [
        "Mara baked.|It burned!|Why?|Nobody knew.",
        "mara baked.|it burned.|she cried",
        "Dr. Lee came at 9 a.m. and left.|Mrs. Lee stayed.",
        "She left at 9 a.m.|The bus was late.",
        "At 9 a.m. Mara left.",
        "It opens at 9 a.m. Monday.",
        "i saw dr. lee at 9 a.m. today.|he was kind.",
        '"Stop!" she said.|"Why?" Tom asked.|"Because."|He stopped.',
        '"Run!"|The dog ran.',
        "It cost $3.50 in the U.S. last year.|J. K. Smith paid.",
        "She got an A.|Mara was glad.",
        "He waited... and waited...|Nothing came.",
        "They live on Elm St.|It is quiet.",
        "He said no.|She left.",
        '"Is anyone home?" Aunt Wilma asked from behind the door.|Nobody was.',
        '"Wait!" the old man called, and they did.',
        '"It will hold." he said.|"It will not." Tom said.|"Fine."|Ann said nothing more.',
        '"Run!"|She called her mother that night.',
        "It was . . . a rabbit.|He waited . . .|Nothing came.",
        "Bram watched Jeopardy! with his aunt.|We saw Tom!|we ran.",
        "He teaches (he says so.) at the school.|Turn to p. 55.",
        "1. Ann fell.|2. She got up.",
    ],
)
def test_splits_where_a_person_would(marked):
    assert split_sentences(marked.replace("|", " ")) == tuple(marked.split("|"))


def test_a_missing_space_ends_a_sentence_but_not_a_name():
    assert split_sentences("Bo ran.A dog barked!It bit Mr.Lee.") == ("Bo ran.", "A dog barked!", "It bit Mr.Lee.")
    assert len(split_sentences("She saw it on Amazon.Com and on www.shop.Example today.")) == 1


@pytest.mark.parametrize(
    ("last", "closed"), [("They hid", "They hid."), ("They hid!", "They hid!"), ('"Go."', '"Go."')]
)
def test_a_last_sentence_gets_a_missing_full_stop(last, closed):
    assert with_full_stop(as_story(["It rained", last])).sentences == ("It rained", closed)


def test_line_breaks_end_sentences_only_where_nothing_else_does():
    assert split_sentences("one day\nit rained") == ("one day", "it rained")
    assert split_sentences("One day\nit rained. The end.") == ("One day it rained.", "The end.")


@given(st.text(alphabet="ab A.!?\"' \n", max_size=40))
def test_splitting_loses_nothing(text):
    assert "".join("".join(split_sentences(text)).split()) == "".join(text.split())


def test_cleaning_leaves_only_visible_text():
    assert clean("\ufeff “It’s\u200b \x1b[31mred”\t\x07 ") == '"It\'s red"'


def test_spaced_punctuation_is_closed_up():
    assert close_up('He said , " it was n\'t $ 5 . "') == 'He said, "it wasn\'t $5."'


@pytest.mark.parametrize(
    ("story", "cause"),
    [
        ("", "empty"),
        ("?! ...", "no words"),
        (["One.", " "], "sentence 2 is empty"),
        ("Go on. " * 8000, "50,000"),
        ("word " * 401, "400 tokens"),
        (7, "cannot be int"),
    ],
)
def test_a_bad_story_is_refused(story, cause):
    with pytest.raises(StoryEndError, match=cause):
        as_story(story)


def test_given_sentences_are_kept_as_given():
    assert as_story(["One. Two.", "word " * 400]).sentences[0] == "One. Two."
