"""An explanation as plain text, and the wording that its other forms share."""

from __future__ import annotations

from collections.abc import Iterator

from storyend.explanation_parts import ExplainedEnding, ExplanationParts, Logic, Sentence
from storyend.render.terminal import RELATIVE, aligned, visible

TREES = "The number under a word is its degree: how many arcs it has. The words with most make the clue chain."
POOLED = "Blue shows the words that the writer pools into each sentence's summary node, for later sentences to read."
LABELS = "A sentence entails an ending that follows from it, and contradicts one that cannot be true beside it."
WITHOUT = "Where the score falls without a sentence, that sentence speaks for the ending."


def chain_text(explanation: ExplanationParts) -> str:
    return " → ".join(" ".join(words) for words in explanation.clue_chain if words)


def verdict(ending: ExplainedEnding, explanation: ExplanationParts) -> str:
    parts = [f"written by {explanation.model}"] * ending.written
    parts += [] if ending.score is None else [f"{explanation.judge} scores it {ending.score:.2f}"]
    parts += [] if ending.probability is None else [f"probability {ending.probability:.0%}"]
    return ", ".join(parts)


def logic_text(logic: Logic) -> str:
    return f"entail {logic.entail:.0%}, neutral {logic.neutral:.0%}, contradict {logic.contradict:.0%}"


def closing_notes(explanation: ExplanationParts) -> list[str]:
    return [explanation.note, *[RELATIVE] * any(own.probability is not None for own in explanation.endings)]


def explanation_lines(explanation: ExplanationParts) -> Iterator[str]:
    yield visible(f"Clue chain: {chain_text(explanation)}")
    for number, sentence in enumerate(explanation.sentences, start=1):
        yield from ("", visible(f"Sentence {number}: {sentence.text}"), *_indented(_tree(sentence)))
    for ending in explanation.endings:
        yield from ("", visible(f"Ending: {ending.text}"), *_indented([visible(verdict(ending, explanation))]))
        rows = [[own.text, ", ".join(f"{to.text} {to.weight:.0%}" for to in own.attends)] for own in ending.attention]
        if rows:
            yield from ("", *_indented(aligned([["word", f"{explanation.model} attends to"], *rows])))
        if ending.logic or ending.without:
            yield from ("", *_indented(_judged(ending)))
    yield from ("", *[WITHOUT] * any(own.without for own in explanation.endings), *closing_notes(explanation))


def _tree(sentence: Sentence) -> list[str]:
    tokens = sentence.tokens
    rows = [["word", "relation", "head", "degree", "pooled" * (tokens[0].pooled is not None), ""]]
    for at, own in enumerate(tokens):
        head, pooled = (
            "" if own.head == at else tokens[own.head].text,
            "" if own.pooled is None else f"{own.pooled:.0%}",
        )
        rows.append([own.text, own.relation, head, str(own.degree), pooled, "clue" * own.clue])
    return aligned(rows, right=(3, 4))


def _judged(ending: ExplainedEnding) -> list[str]:
    columns = {
        "sentence": [str(k + 1) for k in range(len(ending.logic or ending.without))],
        **{name: [f"{getattr(own, name):.0%}" for own in ending.logic] for name in ("entail", "neutral", "contradict")},
        "score without it": [f"{change:+z.2f}" for change in ending.without],
    }
    rows = zip(*([name, *cells] for name, cells in columns.items() if cells), strict=True)
    return aligned(list(rows), right=range(5))


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines if line]
