"""A quiz in GIFT, the text format that Moodle imports."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator

from storyend.quizzes.items import Quiz
from storyend.render.terminal import visible

_SPECIAL = re.compile(r"[\\~=#{}:]")
# At the start of an answer, %50% is a weight and [plain] is a format. GIFT has no escape for either.
_OPENING_MARK = re.compile(r"^[%\[]")


def gift_lines(quiz: Quiz) -> Iterator[str]:
    """A multiple-choice question for each item. The stories that were left out are named in comments."""
    for story in quiz.skipped:
        yield visible(f"// Story {story.id} was left out: {story.reason}")
        yield ""
    digits = len(str(len(quiz.items)))  # Moodle sorts questions by name
    for number, item in enumerate(quiz.items, start=1):
        name = _escaped(f"{quiz.title} {number:0{digits}}")
        yield f"::{name}::[html]<p>{_escaped(' '.join(item.story))}</p><p>Which is the right ending?</p>{{"
        for ending in item.endings:
            mark = "=" if ending.kind == "right" else "~"
            yield mark + _escaped(ending.text)
        yield "}"
        yield ""


def _escaped(text: str) -> str:
    """Escapes for HTML, which answers inherit from their question as their format, and then for GIFT."""
    as_html = html.escape(visible(text).strip(), quote=False)
    as_html = _OPENING_MARK.sub(lambda mark: f"&#{ord(mark[0])};", as_html)
    return _SPECIAL.sub(r"\\\g<0>", as_html)
