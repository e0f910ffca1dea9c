"""A quiz in each of its formats."""

from __future__ import annotations

from collections.abc import Iterator
from string import ascii_uppercase

from storyend.files.sinks import Sink
from storyend.quizzes.gift import gift_lines
from storyend.quizzes.items import Quiz, QuizItem
from storyend.quizzes.sheet import sheet_page
from storyend.render.terminal import visible

QUIZ_FORMATS = ("text", "html", "gift", "csv", "tsv", "xlsx", "jsonl", "json")


def save_quiz(sink: Sink, quiz: Quiz) -> None:
    if sink.format == "text":
        sink.write_lines(map(visible, _text_lines(quiz)))
    elif sink.format == "html":
        sink.write_lines([sheet_page(quiz)])
    elif sink.format == "gift":
        sink.write_lines(gift_lines(quiz))
    elif sink.format == "json":
        sink.write_object(quiz.to_dict())
    elif sink.format == "jsonl":
        sink.write_objects(map(_row, quiz.items))
    else:
        rows = [_row(item) for item in quiz.items]
        widest = max(rows, key=len)
        columns = list(widest)
        sink.write_table(columns, ([row.get(column) for column in columns] for row in rows))


def _row(item: QuizItem) -> dict[str, str | int]:
    """The plain table's row, which `choose`, `evaluate` and `train` read."""
    endings = list(enumerate(item.endings, start=1))
    row: dict[str, str | int] = {"id": item.id, "story": " ".join(item.story)}
    row |= {f"ending{number}": ending.text for number, ending in endings}
    row["label"] = item.label
    row |= {f"kind{number}": ending.kind for number, ending in endings}
    row |= {f"source{number}": ending.source for number, ending in endings}
    return row


def _text_lines(quiz: Quiz) -> Iterator[str]:
    yield quiz.title
    answers = []
    for number, item in enumerate(quiz.items, start=1):
        yield ""
        yield f"{number}. {' '.join(item.story)}"
        for letter, ending in zip(ascii_uppercase, item.endings, strict=False):
            yield f"   {letter}. {ending.text}"
        answers.append(f"{number} {ascii_uppercase[item.label - 1]}")
    yield ""
    yield f"Key: {', '.join(answers)}"
