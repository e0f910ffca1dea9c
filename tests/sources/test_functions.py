"""A Python function as a writer, a judge and a grader."""

import subprocess
import sys
from itertools import cycle

import numpy as np
import pytest

import storyend
from storyend import StoryEndError
from tests import toys

STORY = "Ann built a kite. The wind rose."
ENDINGS = ["It flew.", "Her brother tore the tail off.", "By noon the string had run out."]


def longer(story, ending):
    return len(ending)


def in_turn(endings):
    turns = cycle(endings)
    return lambda story: next(turns)


def test_a_writer_gets_the_story_as_text_with_its_sentences():
    assert storyend.write(STORY, model=lambda story: story.upper()).text == STORY.upper()
    assert storyend.write(STORY, model=lambda story: story.sentences[-1]).text == "The wind rose."


def test_a_writer_is_called_once_a_story_and_never_sees_the_reference():
    given = []

    def writer(story):
        given.append(story)
        return "It flew."

    stories = toys.stories()[:3]
    report = storyend.evaluate(stories, model=writer)
    assert given == [str(story) for story in stories]
    assert (report.systems[0].name, report.systems[0].outputs) == ("writer", ("It flew.",) * 3)


def test_a_writer_is_called_again_for_more_endings_but_not_for_ever():
    assert [ending.text for ending in storyend.write(STORY, model=in_turn(ENDINGS), n=3)] == ENDINGS
    (only,) = storyend.write(STORY, model=in_turn(ENDINGS[:1]), n=3)
    assert only.warnings == ("found only 1 of 3 different endings.",)


def test_a_judge_chooses_and_reranks():
    choice = storyend.choose(STORY, ENDINGS, model=longer)
    assert (choice.choice, choice.model) == (3, "longer")
    assert storyend.choose(STORY, ENDINGS, model=lambda story, ending: np.float32(-len(ending))).choice == 1
    assert storyend.write(STORY, model=in_turn(ENDINGS), judge=longer).text == ENDINGS[2]


def test_reranking_puts_an_ending_with_a_finding_last():
    endings = storyend.write(STORY, model=in_turn(["Ann built a kite!", "Up it went."]), judge=longer, n=2)
    assert [ending.text for ending in endings] == ["Up it went.", "Ann built a kite!"]


def test_an_explanation_shows_the_findings():
    explanation = storyend.explain(STORY, ["the wind rose", "!!!", "It flew."], model=None, judge=longer)
    kinds = [[(finding.kind, finding.sentence) for finding in ending.findings] for ending in explanation.endings]
    assert kinds == [[("repeats", 2)], [("nonsense", None)], []]
    assert all("only repeats sentence 2" in shown for shown in (str(explanation), explanation.to_html()))


def test_a_grader_grades_but_not_what_it_picked():
    stories = toys.stories()[:4]
    outputs = {"long": ["word " * 40] * 4, "short": ["No."] * 4}
    report = storyend.evaluate(stories, outputs=outputs, grader=longer)
    assert [system.metrics["grader"].value for system in report.systems] == [100, 0]
    with pytest.raises(StoryEndError, match="cannot also grade"):
        storyend.evaluate(stories, model=in_turn(ENDINGS), judge=longer, grader=longer)
    # Two lambdas have one name, and are still two judges.
    storyend.evaluate(stories, model=in_turn(ENDINGS), judge=lambda story, end: 1, grader=lambda story, end: 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: storyend.write(STORY, model=longer), "longer is a judge, and a writer is wanted"),
        (lambda: storyend.choose(STORY, ENDINGS, model=lambda story: "x"), "is a writer, and a judge is wanted"),
        (lambda: storyend.write(STORY, model=lambda: "x"), "takes the wrong arguments"),
        (lambda: storyend.write(STORY, model=lambda story: None), "returned NoneType"),
        (lambda: storyend.write(STORY, model=lambda story: " "), "wrote no usable ending"),
        (lambda: storyend.write(STORY, model=lambda story: "x", mood="sad"), "does not support --mood"),
        (lambda: storyend.choose(STORY, ENDINGS, model=lambda story, ending: "7"), "Return a finite number"),
        (lambda: storyend.choose(STORY, ENDINGS, model=lambda story, ending: float("nan")), "returned nan"),
        (lambda: storyend.write(STORY, model=3), "a model cannot be int"),
    ],
)
def test_a_wrong_function_is_refused_with_the_cause(call, message):
    with pytest.raises(StoryEndError, match=message):
        call()


def test_functions_run_without_torch():
    program = (
        "import sys, storyend\n"
        "storyend.write('Ann fell.', model=lambda story: 'She got up.', judge=lambda story, ending: 1)\n"
        "storyend.evaluate(['She got up.'], outputs=['She got up.'])\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("name", ["best", "compact"])
def test_a_function_with_a_presets_name_is_no_preset(name):
    def writer(story):
        return "She won."

    writer.__name__ = name
    assert storyend.write(STORY, model=writer).text == "She won."
