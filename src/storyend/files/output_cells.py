"""Finds the ending or the choice in a value that another program saved."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from storyend.errors import StoryEndError
from storyend.files.printed_lists import parse_printed_list
from storyend.files.rows import cell_text, is_token_list
from storyend.records import Cells

_TEXT_KEYS = ("text", "generated_text", "content", "message")


def ending_text(value: object) -> str:
    """A list is one ending's tokens, a chat, or several endings with the best first. `None` is an empty ending."""
    value = parse_printed_list(value)
    if isinstance(value, list):
        if is_token_list(value):
            return " ".join(value)
        if value and all(isinstance(part, int) for part in value):
            raise StoryEndError("it holds numbers, which may be token ids. Decode them to text.")
        if value and isinstance(value[-1], dict) and value[-1].get("role") == "assistant":
            return ending_text(value[-1])
        return ending_text(value[0]) if value else ""
    if isinstance(value, dict):
        for key in _TEXT_KEYS:
            if key in value:
                return ending_text(value[key])
        raise StoryEndError(f"it holds {str(value)[:60]}, and no text. Give the ending as text.")
    return cell_text(value).replace("\0", "")


def choice_text(cells: Cells, column: str) -> str:
    """The chosen ending's number or label. Tied choices read `1 2`."""
    value = cells.get(column)
    if column == "choice" and cell_text(cells.get("tie")).lower() in ("true", "1"):
        return _best(_saved_scores(cells)) or cell_text(value)
    if column in ("filtered_resps", "resps") and isinstance(value, list):
        # lm-evaluation-harness saves each ending's log-likelihood first in a list of its own.
        return _best([_first(response) for response in value]) or cell_text(_first(value))
    return cell_text(_first(value)).removesuffix(".0")


def _first(value: object) -> object:
    while isinstance(value, list):
        value = value[0] if value else ""
    return value


def _saved_scores(cells: Cells) -> list[object]:
    """The endings' scores, as `choose` saves them."""
    endings = cells.get("endings")
    if isinstance(endings, list):
        return [ending.get("score") for ending in endings if isinstance(ending, dict)]
    return [value for name, value in cells.items() if name.startswith("score_") and value != ""]


def _best(values: Sequence[Any]) -> str:
    """The numbers of the highest of several scores, or nothing if they are not scores."""
    try:
        scores = [float(value.replace(",", ".") if isinstance(value, str) else value) for value in values]
    except (TypeError, ValueError):
        return ""
    if len(scores) < 2:
        return ""
    return " ".join(str(number) for number, score in enumerate(scores, start=1) if score == max(scores))
