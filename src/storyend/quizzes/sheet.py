"""A quiz as a page to print, with no script. The key begins on a new sheet of paper."""

from __future__ import annotations

from pathlib import Path
from string import ascii_uppercase

from storyend.quizzes.items import RULES, Quiz, QuizItem
from storyend.render.markup import Markup, tag

_STYLE = Path(__file__).with_name("sheet.css")
_META = Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">')
_FAULTS = {
    "contradiction": "contradicts the story",
    "wrong-person": "has the wrong person",
    "opposite": "says the opposite",
    "off-topic": "is from another story",
}


def sheet_page(quiz: Quiz) -> str:
    """A complete HTML document."""
    head = tag("head", _META, tag("title", quiz.title), tag("style", Markup(_STYLE.read_text(encoding="utf-8"))))
    questions = tag(
        "main",
        tag("h1", quiz.title),
        tag("p", tag("span", "Name"), tag("span", "Date"), class_="blanks"),
        tag("p", "Read each story. Circle the letter of the ending that fits it."),
        tag("ol", map(_question, quiz.items), class_="items"),
    )
    return "<!doctype html>" + tag("html", head, tag("body", questions, _key(quiz)), lang="en")


def _question(item: QuizItem) -> Markup:
    endings = [tag("li", ending.text) for ending in item.endings]
    return tag("li", tag("p", " ".join(item.story)), tag("ol", endings))


def _key(quiz: Quiz) -> Markup:
    titles = ("No.", "Answer", "Right ending", "The others")
    header = tag("tr", [tag("th", title, scope="col") for title in titles])
    rows = [_key_row(number, item) for number, item in enumerate(quiz.items, start=1)]
    notes = ["A computer made the wrong endings. Read them before you hand out the quiz."]
    notes += [f"Note: {warning}" for warning in quiz.warnings]
    for number, item in enumerate(quiz.items, start=1):
        notes += [f"No. {number}: {warning}" for warning in item.warnings]
    notes += [f"Story {story.id} was left out: {story.reason}" for story in quiz.skipped]
    table = tag("table", tag("thead", header), tag("tbody", rows))
    return tag("section", tag("h1", f"Key: {quiz.title}"), table, [tag("p", note) for note in notes], class_="key")


def _key_row(number: int, item: QuizItem) -> Markup:
    others = []
    for letter, ending in zip(ascii_uppercase, item.endings, strict=False):
        if ending.kind != "right":
            source = " (by rule)" if ending.source == RULES else ""
            others.append(tag("div", f"{letter} {_FAULTS[ending.kind]}{source}"))
    index = item.label - 1
    cells = (str(number), tag("b", ascii_uppercase[index]), item.endings[index].text, others)
    return tag("tr", [tag("td", cell) for cell in cells])
