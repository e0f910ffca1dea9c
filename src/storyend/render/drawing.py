"""The parts of an explanation that are drawn as SVG shapes: a dependency tree, and two kinds of bar."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from storyend.explanation_parts import Logic, Sentence, Token
from storyend.render.markup import Markup, joined, tag

# These colours show on both a light and a dark background. Text inherits its colour.
CLUE_COLOUR = "#d9822b"
POOLED_COLOUR = "#4a90d9"
MUTED_COLOUR = "#8d877c"
LOGIC_COLOURS = {"entail": "#2f9e77", "neutral": "#b5afa3", "contradict": "#6f6880"}
FAULT_COLOUR = "#d5584f"  # only for the sentence that a finding names

_LEVEL_HEIGHT = 21  # from one level of arcs to the next
_MIN_FULL_CHANGE = 0.5  # so that a tiny change of score never fills its bar

Arc = tuple[int, int]  # the indexes of the head and of the dependent


class Drawing(NamedTuple):
    """Shapes, and the room that they take."""

    shapes: Markup
    width: float
    height: float


def text_width(text: str, font_size: float) -> float:
    """An estimate on the wide side, since the reader's font is not known."""
    return font_size * sum(map(_character_width, text))


def _character_width(character: str) -> float:
    if unicodedata.east_asian_width(character) in ("W", "F") or character in "mwMW":
        return 1
    return 0.75 if character.isupper() else 0.6


def dependency_tree(sentence: Sentence) -> Drawing:
    """The words, with arcs above them. Under each word are its degree and its share of the summary node."""
    tokens = sentence.tokens
    widths = [_token_width(token) for token in tokens]
    centres = [right_edge - width / 2 for right_edge, width in zip(accumulate(widths), widths, strict=True)]

    arcs = []
    for index, token in enumerate(tokens):
        if token.head != index and token.relation != "punct":
            arcs.append((token.head, index))
    levels = _arc_levels(arcs, len(tokens))
    words_top = 14 + _LEVEL_HEIGHT * max(levels.values(), default=0)

    shapes = []
    for head, dependent in arcs:
        level = levels[head, dependent]
        shapes.append(_arc(centres[head], centres[dependent], words_top, level, tokens[dependent].relation))
    max_pooled = max(token.pooled or 0 for token in tokens)
    for token, centre, width in zip(tokens, centres, widths, strict=True):
        shapes.append(_token(token, centre, width, words_top, max_pooled))

    group = tag("g", shapes, text_anchor="middle", fill="currentColor")
    words_height = 56 if max_pooled else 46
    return Drawing(group, sum(widths), words_top + words_height)


def _token_width(token: Token) -> float:
    min_width = 24 if token.relation == "punct" else 58
    return max(text_width(token.text, 15) + 16, min_width)


def _arc_levels(arcs: Sequence[Arc], token_count: int) -> dict[Arc, int]:
    """Each arc's level, from 1. An arc passes above the shorter arcs that it spans."""
    levels = {}
    highest_over_gap = [0] * token_count  # for the gap after each word
    for arc in sorted(arcs, key=lambda arc: abs(arc[0] - arc[1])):
        left, right = sorted(arc)
        levels[arc] = 1 + max(highest_over_gap[left:right])
        highest_over_gap[left:right] = [levels[arc]] * (right - left)
    return levels


def _token(token: Token, centre: float, width: float, top: float, max_pooled: float) -> Markup:
    box = {"x": centre - width / 2 + 3, "width": width - 6, "rx": 5}
    shapes = []
    if token.clue:
        shapes.append(tag("rect", y=top + 2, height=24, fill=CLUE_COLOUR, fill_opacity=0.25, stroke=CLUE_COLOUR, **box))
    font_weight = "bold" if token.clue else None
    shapes.append(tag("text", token.text, x=centre, y=top + 19, font_size=15, font_weight=font_weight))
    if token.relation != "punct":
        shapes.append(tag("text", str(token.degree), x=centre, y=top + 41, font_size=12, opacity=0.75))
    if max_pooled:
        pooled = token.pooled or 0
        tooltip = tag("title", f"{pooled:.0%} of the summary node")
        opacity = pooled / max_pooled
        shapes.append(tag("rect", tooltip, y=top + 47, height=6, fill=POOLED_COLOUR, opacity=opacity, **box))
    return joined(shapes)


def _arc(head_x: float, end_x: float, bottom: float, level: int, relation: str) -> Markup:
    top = bottom - _LEVEL_HEIGHT * level + 4
    corner = 7 if end_x > head_x else -7  # the radius of a rounded corner, signed by the arc's direction
    start_x = head_x + corner
    rise = f"M{start_x:.0f} {bottom}V{top + 7}q0 -7 {corner} -7"
    run = f"H{end_x - corner:.0f}"
    fall = f"q{corner} 0 {corner} 7V{bottom - 4}"
    line = tag("path", d=rise + run + fall, fill="none", stroke=MUTED_COLOUR, stroke_width=1.2)
    arrowhead = tag("path", d=f"M{end_x:.0f} {bottom + 1}l-3.5 -7h7z", fill=MUTED_COLOUR)
    main_relation = relation.partition(":")[0]
    label = tag("text", main_relation, x=(start_x + end_x) / 2, y=top - 3, font_size=10.5, opacity=0.8)
    return joined(line, arrowhead, label)


def logic_shares(logic: Logic) -> dict[str, float]:
    """The three probabilities, by the names that `LOGIC_COLOURS` has."""
    return {"entail": logic.entail, "neutral": logic.neutral, "contradict": logic.contradict}


def logic_bar(logic: Logic, width: float) -> Markup:
    """A bar of `width`, divided among the three probabilities."""
    segments = []
    start = 0.0
    for label, share in logic_shares(logic).items():
        segments.append(tag("rect", x=start * width, width=share * width, height=10, fill=LOGIC_COLOURS[label]))
        start += share
    return joined(segments)


def change_bar(change: float, all_changes: Sequence[float], width: float) -> Markup:
    """A bar from the middle of `width` for one `change` of score, scaled by the largest of `all_changes`.

    A fall goes left. Both directions have one colour, since a shorter story may score higher whatever is left out.
    """
    middle = width / 2
    largest_change = max(map(abs, all_changes))
    length = middle * abs(change) / max(largest_change, _MIN_FULL_CHANGE)
    left = middle - length if change < 0 else middle
    bar = tag("rect", x=left, width=length, height=10, fill=POOLED_COLOUR)
    middle_line = tag("rect", x=middle - 0.5, width=1, height=10, fill=MUTED_COLOUR)
    return joined(bar, middle_line)
