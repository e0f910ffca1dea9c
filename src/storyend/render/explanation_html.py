"""An explanation as HTML, with no script: a page of its own, or a part of a notebook or of the web page."""

from __future__ import annotations

from pathlib import Path

from storyend.explanation_parts import ExplainedEnding, ExplanationParts, Sentence, Word
from storyend.render.drawing import LOGIC, change_bar, logic_bar, tree
from storyend.render.explanation_text import LABELS, POOLED, TREES, WITHOUT, closing_notes, logic_text, verdict
from storyend.render.markup import Markup, joined, tag

STYLE = Path(__file__).with_name("explanation.css")
_PAGE = ":root{color-scheme:light dark}body{max-width:56rem;margin:2rem auto;padding:0 1rem;font-family:sans-serif}"
_BAR = 120


def explanation_page(explanation: ExplanationParts) -> str:
    head = Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">')
    title = "Why this ending?"
    body = tag("body", tag("h1", title), fragment(explanation))
    return "<!doctype html>" + tag("html", tag("head", head, tag("title", title), _style(_PAGE)), body, lang="en")


def styled_fragment(explanation: ExplanationParts) -> str:
    return str(joined(_style(""), fragment(explanation)))


def _style(more: str) -> Markup:
    return tag("style", Markup(more + STYLE.read_text(encoding="utf-8")))


def fragment(explanation: ExplanationParts) -> Markup:
    pools = explanation.sentences[0].tokens[0].pooled is not None
    return tag(
        "div",
        (_hint(f"Note: {warning}") for warning in explanation.warnings),
        tag("h3", "The clue chain"),
        tag("ol", (tag("li", tag("span", " ".join(own))) for own in explanation.clue_chain if own), class_="chain"),
        (_ending(ending, explanation) for ending in explanation.endings),
        tag("h3", "How each sentence is built"),
        _hint(f"{TREES} {POOLED * pools}"),
        tag("div", map(_tree, explanation.sentences), class_="trees"),
        map(_hint, closing_notes(explanation)),
        class_="storyend-explanation",
    )


def _hint(text: str) -> Markup:
    return tag("p", text, class_="hint")


def _tree(sentence: Sentence) -> Markup:
    shapes, width, height = tree(sentence)
    picture = tag("svg", shapes, width=width, height=height, role="img", aria_label=f"The tree of: {sentence.text}")
    return tag("div", picture, class_="tree", tabindex=0, role="group", aria_label=sentence.text)


def _ending(ending: ExplainedEnding, explanation: ExplanationParts) -> Markup:
    parts = [tag("h3", ending.text, class_="ending"), _hint(verdict(ending, explanation))]
    if ending.logic or ending.without:
        parts += [tag("h4", "What the judge makes of each sentence"), _judged(ending, explanation)]
        parts += [_hint(LABELS)] * bool(ending.logic) + [_hint(WITHOUT)] * bool(ending.without)
    if ending.attention:
        words = tag("ol", map(_word, ending.attention), class_="words")
        parts += [tag("h4", "Where the writer looks for each word"), words]
    return tag("section", parts)


def _word(word: Word) -> Markup:
    attended = (
        tag(
            "span", own.text, title=f"{own.weight:.0%}, sentence {own.sentence + 1}", class_=f"heat-{_heat(own.weight)}"
        )
        for own in word.attends
    )
    return tag("li", tag("b", word.text), attended)


def _heat(weight: float) -> int:
    return min(4, int(weight * 16))


def _judged(ending: ExplainedEnding, explanation: ExplanationParts) -> Markup:
    def bar(shapes: Markup) -> Markup:
        return tag("svg", shapes, viewBox=f"0 0 {_BAR} 10", preserveAspectRatio="none", aria_hidden="true")

    key = (tag("span", name, class_=f"key {name}") for name in LOGIC)
    heads = ["Sentence", *[joined(key)] * bool(ending.logic), *["Score without it"] * bool(ending.without)]
    rows = []
    for k, sentence in enumerate(explanation.sentences):
        cells = [tag("th", sentence.text, scope="row")]
        if ending.logic:
            own = ending.logic[k]
            shares = tag("small", " · ".join(f"{getattr(own, name):.0%}" for name in LOGIC))
            cells.append(tag("td", bar(logic_bar(own, _BAR)), shares, title=logic_text(own)))
        if ending.without:
            drawn = change_bar(ending.without[k], max(map(abs, ending.without)), _BAR)
            cells.append(tag("td", bar(drawn), tag("small", f"{ending.without[k]:+z.2f}")))
        rows.append(tag("tr", cells))
    return tag("table", tag("thead", tag("tr", (tag("th", own, scope="col") for own in heads))), tag("tbody", rows))
