"""The parts of an explanation that are drawn: a dependency tree, and two kinds of bar."""

from __future__ import annotations

import unicodedata
from itertools import accumulate
from typing import NamedTuple

from storyend.explanation_parts import Logic, Sentence
from storyend.render.markup import Markup, joined, tag

# Each reads on both a light and a dark ground. Text takes the colour of what it stands in.
CLUE, POOL, MUTED = "#d9822b", "#4a90d9", "#8d877c"
LOGIC = {"entail": "#2f9e77", "neutral": "#b5afa3", "contradict": "#d5584f"}
_RISE = 21  # from one storey of arcs to the next


class Drawing(NamedTuple):
    shapes: Markup
    width: float
    height: float


def text_width(text: str, size: float) -> float:
    """Generous, since the font is the reader's."""
    return size * sum(
        1 if unicodedata.east_asian_width(own) in "WF" or own in "mwMW" else 0.75 if own.isupper() else 0.6
        for own in text
    )


def tree(sentence: Sentence) -> Drawing:
    """Arcs above the words; below each word its degree, and its share of the summary node."""
    tokens = sentence.tokens
    widths = [max(text_width(own.text, 15) + 16, 24 if own.relation == "punct" else 58) for own in tokens]
    middles = [right - width / 2 for right, width in zip(accumulate(widths), widths, strict=True)]
    arcs = [(own.head, at) for at, own in enumerate(tokens) if own.head != at and own.relation != "punct"]
    storeys: dict[tuple[int, int], int] = {}
    tallest = [0] * len(tokens)  # over the gap after each word
    for arc in sorted(arcs, key=lambda arc: abs(arc[0] - arc[1])):
        left, right = sorted(arc)
        storeys[arc] = 1 + max(tallest[left:right])
        tallest[left:right] = [storeys[arc]] * (right - left)
    floor = 14 + _RISE * max(tallest)
    shapes = [_arc(middles[head], middles[at], floor, storeys[head, at], tokens[at].relation) for head, at in arcs]
    most = max(own.pooled or 0 for own in tokens)
    for own, x, width in zip(tokens, middles, widths, strict=True):
        box = {"x": x - width / 2 + 3, "width": width - 6, "rx": 5}
        if own.clue:
            shapes.append(tag("rect", y=floor + 2, height=24, fill=CLUE, fill_opacity=0.25, stroke=CLUE, **box))
        shapes.append(tag("text", own.text, x=x, y=floor + 19, font_size=15, font_weight="bold" if own.clue else None))
        if own.relation != "punct":
            shapes.append(tag("text", str(own.degree), x=x, y=floor + 41, font_size=12, opacity=0.75))
        if most:
            title = tag("title", f"{own.pooled:.0%} of the summary node")
            shapes.append(
                tag("rect", title, y=floor + 47, height=6, fill=POOL, opacity=(own.pooled or 0) / most, **box)
            )
    group = tag("g", shapes, text_anchor="middle", fill="currentColor")
    return Drawing(group, sum(widths), floor + (56 if most else 46))


def _arc(start: float, end: float, floor: float, storey: int, relation: str) -> Markup:
    top, turn = floor - _RISE * storey + 4, 7 if end > start else -7
    start += turn
    line = f"M{start:.0f} {floor}V{top + 7}q0 -7 {turn} -7H{end - turn:.0f}q{turn} 0 {turn} 7V{floor - 4}"
    return joined(
        tag("path", d=line, fill="none", stroke=MUTED, stroke_width=1.2),
        tag("path", d=f"M{end:.0f} {floor + 1}l-3.5 -7h7z", fill=MUTED),
        tag("text", relation.partition(":")[0], x=(start + end) / 2, y=top - 3, font_size=10.5, opacity=0.8),
    )


def logic_bar(logic: Logic, width: float) -> Markup:
    shares = [getattr(logic, name) for name in LOGIC]
    parts = zip(accumulate(shares, initial=0.0), shares, LOGIC.values(), strict=False)
    return joined(tag("rect", x=at * width, width=share * width, height=10, fill=fill) for at, share, fill in parts)


def change_bar(change: float, largest: float, width: float) -> Markup:
    """From a middle line: leftward and green where the score falls, since the sentence was in the ending's favour."""
    length = width / 2 * abs(change) / max(largest, 0.5)  # so that a trifle never fills the bar
    fill = LOGIC["entail" if change < 0 else "contradict"]
    bar = tag("rect", x=width / 2 - length * (change < 0), width=length, height=10, fill=fill)
    return joined(bar, tag("rect", x=width / 2 - 0.5, width=1, height=10, fill=MUTED))
