"""Elements of HTML and SVG. Only what is built here is markup; any other string is text, and is escaped."""

from __future__ import annotations

import re
from collections.abc import Iterable
from html import escape

from storyend.render.terminal import visible


class Markup(str):
    __slots__ = ()


Child = str | Iterable["Child"] | None


def joined(*children: Child) -> Markup:
    return Markup("".join(_text(child) if isinstance(child, str) else joined(*child) for child in children if child))


def tag(name: str, *children: Child, **attributes: str | float | None) -> Markup:
    """`class_` is `class`, and `font_size` is `font-size`."""
    pairs = "".join(
        ' {}="{}"'.format(
            key.rstrip("_").replace("_", "-"), _text(value) if isinstance(value, str) else round(value, 2)
        )
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{pairs}>{joined(*children)}</{name}>")


def _text(text: str) -> str:
    return text if isinstance(text, Markup) else escape(re.sub("[\ufffe\uffff]", "\ufffd", visible(text)))
