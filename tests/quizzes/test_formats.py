"""A quiz as a sheet, for Moodle, and as a table."""

import html
import re

import lxml.html
import pytest
from pygiftparser import parser as gift_parser

import storyend
from storyend import Quiz, QuizEnding, QuizItem, SkippedStory
from storyend.quizzes.gift import gift_lines
from storyend.quizzes.sheet import sheet_page
from tests import toys
from tests.quizzes.stories import STORIES, knowing, rewriter, rewriter_and_judge

AWKWARD = [
    "She typed {x = 1} ~ #2 :: done.",
    "%50% of it was C:\\new\\{a}.",
    "[plain] <script>alert(1)</script> & a -> b.",
    "// so it ended {T} #### \\",
]


def awkward_quiz(text):
    endings = (QuizEnding(f"{text} No.", "contradiction", "rules"), QuizEnding(text, "right", "author"))
    items = tuple(QuizItem(id, (text, "Then it rained."), endings) for id in "12")
    return Quiz(text, items, (SkippedStory("3\n\n::x::y{=z}", text),), "rules", "logic")


def shown(text):
    """What Moodle shows: it removes GIFT's escapes, and the browser reads the HTML."""
    return html.unescape(re.sub(r"\\(.)", r"\1", text))


@pytest.mark.parametrize("text", AWKWARD)
def test_another_parser_reads_the_gift_file_back(text):
    questions = gift_parser.parse("\n".join(gift_lines(awkward_quiz(text)))).questions
    assert [shown(question.name) for question in questions] == [f"{text} 1", f"{text} 2"]
    for question in questions:
        assert f"{text} Then it rained." in shown(question.text)
        assert "<script>" not in question.text
        options = [(option.prefix, shown(option.text), option.feedback) for option in question.answer.options]
        assert options == [("~", f"{text} No.", None), ("=", text, None)]


@pytest.mark.parametrize("text", AWKWARD)
def test_the_sheet_shows_text_as_text_and_only_the_key_tells_the_answer(text):
    page = lxml.html.fromstring(sheet_page(awkward_quiz(text)))
    assert page.xpath("//script") == []
    endings = page.xpath("//main/ol/li[1]//li")
    assert [(ending.text, dict(ending.attrib)) for ending in endings] == [(f"{text} No.", {}), (text, {})]
    row = [cell.text_content() for cell in page.xpath("//section[@class='key']//tbody/tr[1]/td")]
    assert row == ["1", "B", text, "A contradicts the story (by rule)"]


@pytest.mark.parametrize("extension", ["csv", "tsv", "xlsx", "jsonl"])
def test_a_table_is_read_back_as_cloze_items(serve, tmp_path, extension):
    serve(rewriter)
    file = tmp_path / f"quiz.{extension}"
    quiz = storyend.quiz(STORIES, model="openai:big", judge=knowing, choices=3, output=file)
    read = [(story.id, story.sentences, story.candidates, story.label) for story in storyend.read_stories(file)]
    assert read == [(item.id, item.story, tuple(e.text for e in item.endings), item.label) for item in quiz.items]


def test_train_reads_the_table(tmp_path):
    file = tmp_path / "quiz.csv"
    storyend.quiz(STORIES, model="rules", judge=knowing, output=file)
    assert file.read_text("utf-8-sig").startswith("id,story,ending1,ending2,label,kind1,kind2,")
    trained = storyend.train("ending-only", file, validation=file, out=tmp_path / "judge", least_count=1)
    assert trained.validation["accuracy"] == 100


def test_the_command_prints_the_items_and_then_the_key(cli, serve, tmp_path):
    serve(rewriter_and_judge)
    stories = toys.write_jsonl(tmp_path / "stories.jsonl", STORIES[:1])
    outcome = cli("quiz", "--input", stories, "--model", "openai:big", "--judge", "openai:big", "--title", "5B")
    assert outcome.out.splitlines() == [
        "5B",
        "",
        "1. Ines had one goat. She left the gate open.",
        "   A. The goats ran into the bakery.",
        "   B. The goat ran into the bakery.",
        "",
        "Key: 1 B",
    ]
