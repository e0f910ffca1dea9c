"""Elements of HTML and SVG. Only what is built here is markup; any other string is text, and is escaped."""

from __future__ import annotations

import re
from collections.abc import Iterable
from html import escape

from storyend.render.terminal import visible

_INVALID_IN_XML = re.compile("[\ufffe\uffff]")


class Markup(str):
    """A string that is already HTML or SVG, and is not escaped again."""

    __slots__ = ()


Child = str | Iterable["Child"] | None


def joined(*children: Child) -> Markup:
    """`children` one after another. Text is escaped, iterables are flattened, and `None` is skipped."""
    parts = []
    for child in children:
        if isinstance(child, str):
            parts.append(_escaped(child))
        elif child is not None:
            parts.append(joined(*child))
    return Markup("".join(parts))


def tag(name: str, *children: Child, **attributes: str | float | None) -> Markup:
    """The element `name`, holding `children`.

    In `attributes`, `class_` stands for `class` and `font_size` for `font-size`. One that is `None` is left out.
    """
    opening = name
    for keyword, value in attributes.items():
        if value is None:
            continue
        attribute = keyword.rstrip("_").replace("_", "-")
        text = _escaped(value) if isinstance(value, str) else str(round(value, 2))
        opening += f' {attribute}="{text}"'
    return Markup(f"<{opening}>{joined(*children)}</{name}>")


def _escaped(text: str) -> str:
    if isinstance(text, Markup):
        return text
    return escape(_INVALID_IN_XML.sub("\ufffd", visible(text)))
