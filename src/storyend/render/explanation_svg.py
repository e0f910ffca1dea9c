"""An explanation as one picture: Figure 1 of Huang et al. 2021 for any story, and the endings under it."""

from __future__ import annotations

from textwrap import shorten, wrap

from storyend.explanation_parts import ExplainedEnding, ExplanationParts
from storyend.render.drawing import POOL, Drawing, change_bar, logic_bar, text_width, tree
from storyend.render.explanation_text import POOLED, TREES, WITHOUT, chain_text, closing_notes, logic_text, verdict
from storyend.render.markup import Markup, joined, tag

_MARGIN, _WIDTH, _BAR = 24, 840, 110


def explanation_svg(explanation: ExplanationParts) -> str:
    pools = explanation.sentences[0].tokens[0].pooled is not None
    parts = [*map(tree, explanation.sentences), _hint(f"{TREES} {POOLED * pools}")]
    parts.append(_text(f"Clue chain: {chain_text(explanation)}", 15, font_weight="bold"))
    for ending in explanation.endings:
        parts += [_text(f"Ending: {ending.text}", 15, font_weight="bold"), _hint(verdict(ending, explanation))]
        parts += [_attention(ending), _judged(ending, explanation)]
    notes = [WITHOUT] * any(own.without for own in explanation.endings) + closing_notes(explanation)
    placed, y = [], float(_MARGIN)
    for part in (*parts, _hint(" ".join([*explanation.warnings, *notes]))):
        placed.append(_at(part.shapes, _MARGIN, y))
        y += part.height + 10 * bool(part.height)
    width, height = round(max(_WIDTH, *(part.width for part in parts)) + 2 * _MARGIN), round(y + _MARGIN - 10)
    return str(
        tag(
            "svg",
            tag("title", "Why this ending?"),
            tag("rect", width="100%", height="100%", fill="#fffdf8"),
            placed,
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {width} {height}",
            width=width,
            height=height,
            font_family="Helvetica, Arial, sans-serif",
            color="#26221c",
            fill="currentColor",
        )
    )


def _at(shapes: Markup, x: float, y: float) -> Markup:
    return tag("g", shapes, transform=f"translate({x:.0f} {y:.0f})")


def _text(text: str, size: int, **style: str | float) -> Drawing:
    lines = wrap(text, int(_WIDTH / size / 0.56))
    shapes = joined(tag("text", line, y=size * (1 + 1.4 * k), font_size=size, **style) for k, line in enumerate(lines))
    return Drawing(shapes, 0, size * 1.4 * len(lines))


def _hint(text: str) -> Drawing:
    return _text(text, 12, opacity=0.75)


def _attention(ending: ExplainedEnding) -> Drawing:
    """Under each word, the story's words that the writer attends to most."""
    shapes, x, y = [], 0.0, 0
    for word in ending.attention:
        width = 12 + max([text_width(word.text, 14), *(text_width(own.text, 11) for own in word.attends)])
        if x and x + width > _WIDTH:
            x, y = 0, y + 80
        column = [tag("text", word.text, x=width / 2, y=14, font_size=14)]
        for k, own in enumerate(word.attends):
            column.append(tag("rect", y=20 + 17 * k, width=width, height=15, rx=3, fill=POOL, opacity=own.weight**0.7))
            column.append(tag("text", own.text, x=width / 2, y=31.5 + 17 * k, font_size=11))
        shapes.append(_at(joined(column), x, y))
        x += width + 4
    label = _hint("Under each word, the story's words that the writer attends to most.")
    drawn = joined(tag("g", shapes, text_anchor="middle"), _at(label.shapes, 0, y + 74))
    return Drawing(drawn, 0, y + 92) if shapes else Drawing(Markup(), 0, 0)


def _judged(ending: ExplainedEnding, explanation: ExplanationParts) -> Drawing:
    rows = []
    for k, sentence in enumerate(explanation.sentences if ending.logic or ending.without else ()):
        row = [tag("text", shorten(sentence.text, 40, placeholder=" …"), y=10)]
        if ending.logic:
            row += [
                _at(logic_bar(ending.logic[k], _BAR), 260, 0),
                tag("text", logic_text(ending.logic[k]), x=378, y=10),
            ]
        if ending.without:
            row.append(_at(change_bar(ending.without[k], max(map(abs, ending.without)), _BAR), 625, 0))
            row.append(tag("text", f"{ending.without[k]:+z.2f} without it", x=743, y=10))
        rows.append(_at(joined(row), 0, 20 * k))
    return Drawing(tag("g", rows, font_size=12), 0, 20 * len(rows))
