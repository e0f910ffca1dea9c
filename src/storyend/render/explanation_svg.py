"""An explanation as one picture: Figure 1 of Huang et al. 2021 for any story, and the endings under it."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import shorten, wrap

from storyend.explanation_parts import ExplainedEnding, ExplanationParts, Word
from storyend.render.drawing import (
    FAULT_COLOUR,
    POOLED_COLOUR,
    Drawing,
    change_bar,
    dependency_tree,
    logic_bar,
    text_width,
)
from storyend.render.explanation_text import (
    LOGIC_NOTE,
    TITLE,
    WITHOUT_NOTE,
    closing_notes,
    clue_chain_text,
    ending_summary,
    is_named,
    logic_text,
    titled_by_rank,
    tree_note,
)
from storyend.render.markup import Markup, joined, tag

_MARGIN = 24
_GAP = 10  # between two parts
_TEXT_WIDTH = 840  # a long sentence's tree may be wider
_BAR_WIDTH = 110
_LINE_SPACING = 1.4
_CHARACTER_WIDTH = 0.56  # on average, as a share of the font size


def explanation_svg(explanation: ExplanationParts) -> str:
    """A complete SVG document."""
    parts = _verdicts(explanation)
    parts += [dependency_tree(sentence) for sentence in explanation.sentences]
    parts.append(_hint(tree_note(explanation)))
    parts.append(_heading(clue_chain_text(explanation)))
    for ending in explanation.endings:
        parts.append(_heading(f"Ending: {ending.text}"))
        parts.append(_hint(ending_summary(ending, explanation)))
        parts.append(_attention(ending))
        parts.append(_judge_rows(ending, explanation))

    notes = list(explanation.warnings)
    if any(ending.logic for ending in explanation.endings):
        notes.append(LOGIC_NOTE)
    if any(ending.without for ending in explanation.endings):
        notes.append(WITHOUT_NOTE)
    notes += closing_notes(explanation)
    parts.append(_hint(" ".join(notes)))

    shapes, width, height = _stacked(parts)
    picture = tag(
        "svg",
        tag("title", TITLE),
        tag("rect", width="100%", height="100%", fill="#fffdf8"),
        shapes,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width} {height}",
        width=width,
        height=height,
        font_family="Helvetica, Arial, sans-serif",
        color="#26221c",
        fill="currentColor",
    )
    return str(picture)


def _verdicts(explanation: ExplanationParts) -> list[Drawing]:
    parts = [_heading(explanation.verdict)]
    for title, ending in titled_by_rank(explanation):
        if len(explanation.endings) > 1:
            parts += [_paragraph(title, 13, font_style="italic"), _paragraph(ending.verdict, 13)]
        else:
            parts.append(_paragraph(ending.text, 13, font_style="italic"))
    return parts


def _stacked(parts: Sequence[Drawing]) -> Drawing:
    """The parts one under another, inside the margins."""
    shapes = []
    y = float(_MARGIN)
    for part in parts:
        shapes.append(_moved(part.shapes, _MARGIN, y))
        if part.height:
            y += part.height + _GAP
    content_width = max(_TEXT_WIDTH, *(part.width for part in parts))
    return Drawing(joined(shapes), round(content_width + 2 * _MARGIN), round(y + _MARGIN - _GAP))


def _moved(shapes: Markup, x: float, y: float) -> Markup:
    return tag("g", shapes, transform=f"translate({x:.0f} {y:.0f})")


def _paragraph(text: str, font_size: int, **style: str | float) -> Drawing:
    lines = wrap(text, int(_TEXT_WIDTH / font_size / _CHARACTER_WIDTH))
    shapes = []
    for index, line in enumerate(lines):
        baseline = font_size * (1 + _LINE_SPACING * index)
        shapes.append(tag("text", line, y=baseline, font_size=font_size, **style))
    return Drawing(joined(shapes), 0, font_size * _LINE_SPACING * len(lines))


def _heading(text: str) -> Drawing:
    return _paragraph(text, 15, font_weight="bold")


def _hint(text: str) -> Drawing:
    return _paragraph(text, 12, opacity=0.75)


def _attention(ending: ExplainedEnding) -> Drawing:
    """The ending's words, wrapped into lines, each above the story's words that it attends to."""
    if not ending.attention:
        return Drawing(Markup(), 0, 0)
    columns = []
    x, y = 0.0, 0
    for word in ending.attention:
        attended_widths = [text_width(attended.text, 11) for attended in word.attends]
        width = 12 + max([text_width(word.text, 14), *attended_widths])
        if x > 0 and x + width > _TEXT_WIDTH:
            x, y = 0, y + 80
        columns.append(_moved(_attention_column(word, width), x, y))
        x += width + 4
    caption = _hint("Under each word are the story's words that the writer attends to most.")
    shapes = joined(tag("g", columns, text_anchor="middle"), _moved(caption.shapes, 0, y + 74))
    return Drawing(shapes, 0, y + 92)


def _attention_column(word: Word, width: float) -> Markup:
    shapes = [tag("text", word.text, x=width / 2, y=14, font_size=14)]
    for index, attended in enumerate(word.attends):
        top = 20 + 17 * index
        opacity = attended.weight**0.7  # so that a small weight is still visible
        shapes.append(tag("rect", y=top, width=width, height=15, rx=3, fill=POOLED_COLOUR, opacity=opacity))
        shapes.append(tag("text", attended.text, x=width / 2, y=top + 11.5, font_size=11))
    return joined(shapes)


def _judge_rows(ending: ExplainedEnding, explanation: ExplanationParts) -> Drawing:
    """For each sentence: its entailment probabilities, and the change in the score without it."""
    sentences = explanation.sentences if ending.logic or ending.without else ()
    rows = []
    for index, sentence in enumerate(sentences):
        colour = FAULT_COLOUR if is_named(ending, index, explanation) else None
        cells = [tag("text", shorten(sentence.text, 40, placeholder=" …"), y=10, fill=colour)]
        if ending.logic:
            logic = ending.logic[index]
            cells.append(_moved(logic_bar(logic, _BAR_WIDTH), 260, 0))
            cells.append(tag("text", logic_text(logic), x=378, y=10))
        if ending.without:
            change = ending.without[index]
            cells.append(_moved(change_bar(change, ending.without, _BAR_WIDTH), 625, 0))
            cells.append(tag("text", f"{change:+z.2f} without it", x=743, y=10))
        rows.append(_moved(joined(cells), 0, 20 * index))
    return Drawing(tag("g", rows, font_size=12), 0, 20 * len(rows))
