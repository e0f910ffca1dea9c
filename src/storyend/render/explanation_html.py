"""An explanation as HTML, with no script: a page of its own, or a part of a notebook or of the web page."""

from __future__ import annotations

from pathlib import Path

from storyend.explanation_parts import ExplainedEnding, ExplanationParts, Sentence, Word
from storyend.render.drawing import LOGIC_COLOURS, change_bar, dependency_tree, logic_bar, logic_shares
from storyend.render.explanation_text import (
    LOGIC_NOTE,
    NAMED_NOTE,
    TITLE,
    WITHOUT_NOTE,
    closing_notes,
    ending_summary,
    is_named,
    logic_text,
    titled_by_rank,
    tree_note,
)
from storyend.render.markup import Markup, joined, tag

STYLE = Path(__file__).with_name("explanation.css")
_PAGE_CSS = ":root{color-scheme:light dark}body{max-width:56rem;margin:2rem auto;padding:0 1rem;font-family:sans-serif}"
_META = Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">')
_BAR_WIDTH = 120


def explanation_page(explanation: ExplanationParts) -> str:
    """A complete HTML document."""
    head = tag("head", _META, tag("title", TITLE), _style(_PAGE_CSS))
    body = tag("body", tag("h1", TITLE), _fragment(explanation))
    return "<!doctype html>" + tag("html", head, body, lang="en")


def styled_fragment(explanation: ExplanationParts) -> str:
    """A `div` and its styles, to put inside another page."""
    return str(joined(_style(), _fragment(explanation)))


def _style(page_css: str = "") -> Markup:
    return tag("style", Markup(page_css + STYLE.read_text(encoding="utf-8")))


def _fragment(explanation: ExplanationParts) -> Markup:
    warnings = [_hint(f"Note: {warning}") for warning in explanation.warnings]
    chain_links = [tag("li", tag("span", " ".join(words))) for words in explanation.clue_chain if words]
    endings = [_ending(ending, explanation) for ending in explanation.endings]
    trees = [_tree(sentence) for sentence in explanation.sentences]
    notes = [_hint(note) for note in closing_notes(explanation)]
    return tag(
        "div",
        _verdicts(explanation),
        warnings,
        tag("h3", "The clue chain"),
        tag("ol", chain_links, class_="chain"),
        endings,
        tag("h3", "How each sentence is built"),
        _hint(tree_note(explanation)),
        tag("div", trees, class_="trees"),
        notes,
        class_="storyend-explanation",
    )


def _verdicts(explanation: ExplanationParts) -> list[Markup]:
    if not explanation.verdict:
        return []
    items = []
    for title, ending in titled_by_rank(explanation):
        if len(explanation.endings) > 1:
            items.append(tag("li", tag("p", title, class_="text"), tag("p", ending.verdict)))
        else:
            items.append(tag("li", tag("p", ending.text, class_="text")))
    return [tag("p", explanation.verdict, class_="verdict"), tag("ol", items, class_="verdicts")]


def _hint(text: str) -> Markup:
    return tag("p", text, class_="hint")


def _tree(sentence: Sentence) -> Markup:
    shapes, width, height = dependency_tree(sentence)
    picture = tag("svg", shapes, width=width, height=height, role="img", aria_label=f"The tree of: {sentence.text}")
    return tag("div", picture, class_="tree", tabindex=0, role="group", aria_label=sentence.text)


def _ending(ending: ExplainedEnding, explanation: ExplanationParts) -> Markup:
    parts = [tag("h3", ending.text, class_="ending"), _hint(ending_summary(ending, explanation))]
    if ending.logic or ending.without:
        parts.append(tag("h4", "What the judge makes of each sentence"))
        parts.append(_judge_table(ending, explanation))
    if ending.logic:
        parts.append(_hint(LOGIC_NOTE))
    if ending.without:
        parts.append(_hint(WITHOUT_NOTE))
    if ending.attention:
        parts.append(tag("h4", "Where the writer looks for each word"))
        words = [_word(word, explanation.first_sentence) for word in ending.attention]
        parts.append(tag("ol", words, class_="words"))
    return tag("section", parts)


def _word(word: Word, first_sentence: int) -> Markup:
    attended_words = []
    for attended in word.attends:
        tooltip = f"{attended.weight:.0%}, sentence {first_sentence + attended.sentence}"
        heat_level = min(4, int(attended.weight * 16))  # the style sheet has five shades
        attended_words.append(tag("span", attended.text, title=tooltip, class_=f"heat-{heat_level}"))
    return tag("li", tag("b", word.text), attended_words)


def _judge_table(ending: ExplainedEnding, explanation: ExplanationParts) -> Markup:
    titles = ["Sentence"]
    if ending.logic:
        titles.append(joined(tag("span", label, class_=f"key {label}") for label in LOGIC_COLOURS))
    if ending.without:
        titles.append("Score without it")
    header = tag("tr", [tag("th", title, scope="col") for title in titles])

    rows = []
    for index, sentence in enumerate(explanation.sentences):
        notes = [tag("small", NAMED_NOTE, class_="named")] if is_named(ending, index, explanation) else []
        cells = [tag("th", sentence.text, notes, scope="row")]
        if ending.logic:
            logic = ending.logic[index]
            shares = " · ".join(f"{share:.0%}" for share in logic_shares(logic).values())
            bar = _bar_picture(logic_bar(logic, _BAR_WIDTH))
            cells.append(tag("td", bar, tag("small", shares), title=logic_text(logic)))
        if ending.without:
            change = ending.without[index]
            bar = _bar_picture(change_bar(change, ending.without, _BAR_WIDTH))
            cells.append(tag("td", bar, tag("small", f"{change:+z.2f}")))
        rows.append(tag("tr", cells, class_="fault" if notes else None))
    return tag("table", tag("thead", header), tag("tbody", rows))


def _bar_picture(shapes: Markup) -> Markup:
    return tag("svg", shapes, viewBox=f"0 0 {_BAR_WIDTH} 10", preserveAspectRatio="none", aria_hidden="true")
