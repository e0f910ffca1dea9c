"""An explanation as plain text, and the wording that its HTML and SVG share."""

from __future__ import annotations

from collections.abc import Iterator

from storyend.explanation_parts import ExplainedEnding, ExplanationParts, Logic, Sentence
from storyend.render.drawing import LOGIC_COLOURS, logic_shares
from storyend.render.terminal import PROBABILITY_NOTE, aligned, visible

TITLE = "Why this ending?"
LOGIC_NOTE = (
    "The three shares compare the ending with one sentence alone. Things change in a story, so a good ending can seem "
    "to contradict a sentence. The verdict comes from the whole story."
)
WITHOUT_NOTE = (
    "The change in the score without a sentence shows how much the judge uses it. "
    "It does not show that the sentence is for or against the ending."
)
NAMED_NOTE = "named in the verdict"
_DEGREE_NOTE = (
    "The number under a word is its degree: how many arcs it has. The words with the most make the clue chain."
)
_POOLED_NOTE = (
    "Blue shows the words that the writer pools into each sentence's summary node, for later sentences to read."
)


def explanation_lines(explanation: ExplanationParts) -> Iterator[str]:
    """The verdicts, the clue chain, each sentence's tree, each ending, and the closing notes."""
    if explanation.verdict:
        if len(explanation.endings) > 1:
            yield visible(explanation.verdict)
            for title, ending in titled_by_rank(explanation):
                yield from ("", visible(title), visible(f"  {ending.verdict}"))
        else:
            yield from (visible(explanation.verdict), visible(f"  Ending: {explanation.endings[0].text}"))
        yield ""
    yield visible(clue_chain_text(explanation))
    for number, sentence in enumerate(explanation.sentences, start=explanation.first_sentence):
        yield ""
        yield visible(f"Sentence {number}: {sentence.text}")
        yield from _indented(_tree_table(sentence))
    for ending in explanation.endings:
        yield ""
        yield from _ending_lines(ending, explanation)
    yield ""
    if any(ending.logic for ending in explanation.endings):
        yield LOGIC_NOTE
    if any(ending.without for ending in explanation.endings):
        yield WITHOUT_NOTE
    yield from closing_notes(explanation)


def titled_by_rank(explanation: ExplanationParts) -> list[tuple[str, ExplainedEnding]]:
    """The endings, best first, each with its number and its text as a title."""
    titled = [(f"Ending {number}: {ending.text}", ending) for number, ending in enumerate(explanation.endings, start=1)]
    return sorted(titled, key=lambda pair: pair[1].rank or 0)


def is_named(ending: ExplainedEnding, index: int, explanation: ExplanationParts) -> bool:
    """Whether one of the ending's findings names the explanation's sentence at `index`."""
    return any(finding.sentence == explanation.first_sentence + index for finding in ending.findings)


def clue_chain_text(explanation: ExplanationParts) -> str:
    """The clue chain on one line, with its label."""
    links = [" ".join(words) for words in explanation.clue_chain if words]
    return f"Clue chain: {' → '.join(links)}"


def tree_note(explanation: ExplanationParts) -> str:
    """How to read the drawn trees."""
    if _is_pooled(explanation.sentences[0]):
        return f"{_DEGREE_NOTE} {_POOLED_NOTE}"
    return _DEGREE_NOTE


def ending_summary(ending: ExplainedEnding, explanation: ExplanationParts) -> str:
    """Who wrote the ending, its score, its fit and its probability, as far as those are known."""
    parts = []
    if ending.written:
        parts.append(f"written by {explanation.model}")
    if ending.score is not None:
        parts.append(f"{explanation.judge} scores it {ending.score:.2f}")
    if ending.fit is not None:
        parts.append(f"fit {ending.fit:.0%}")
    if ending.probability is not None:
        parts.append(f"probability {ending.probability:.0%}")
    return ", ".join(parts)


def logic_text(logic: Logic) -> str:
    """The three probabilities, with their names."""
    return ", ".join(f"{label} {share:.0%}" for label, share in logic_shares(logic).items())


def closing_notes(explanation: ExplanationParts) -> list[str]:
    """The caveats that every format ends with."""
    notes = [explanation.note]
    if any(ending.probability is not None for ending in explanation.endings):
        notes.append(PROBABILITY_NOTE)
    return notes


def _is_pooled(sentence: Sentence) -> bool:
    return sentence.tokens[0].pooled is not None


def _tree_table(sentence: Sentence) -> list[str]:
    pooled_title = "pooled" if _is_pooled(sentence) else ""
    rows = [["word", "relation", "head", "degree", pooled_title, ""]]
    for index, token in enumerate(sentence.tokens):
        head = "" if token.head == index else sentence.tokens[token.head].text
        pooled = "" if token.pooled is None else f"{token.pooled:.0%}"
        clue = "clue" if token.clue else ""
        rows.append([token.text, token.relation, head, str(token.degree), pooled, clue])
    return aligned(rows, right=(3, 4))


def _ending_lines(ending: ExplainedEnding, explanation: ExplanationParts) -> Iterator[str]:
    yield visible(f"Ending: {ending.text}")
    yield from _indented([visible(ending_summary(ending, explanation))])
    if ending.attention:
        yield ""
        yield from _indented(_attention_table(ending, explanation))
    if ending.logic or ending.without:
        yield ""
        yield from _indented(_judge_table(ending, explanation))


def _attention_table(ending: ExplainedEnding, explanation: ExplanationParts) -> list[str]:
    rows = [["word", f"{explanation.model} attends to"]]
    for word in ending.attention:
        weights = [f"{attended.text} {attended.weight:.0%}" for attended in word.attends]
        rows.append([word.text, ", ".join(weights)])
    return aligned(rows)


def _judge_table(ending: ExplainedEnding, explanation: ExplanationParts) -> list[str]:
    header = ["sentence"]
    if ending.logic:
        header += list(LOGIC_COLOURS)
    if ending.without:
        header.append("score without it")

    rows = [[*header, ""]]
    for index in range(len(ending.logic or ending.without)):
        row = [str(explanation.first_sentence + index)]
        if ending.logic:
            row += [f"{share:.0%}" for share in logic_shares(ending.logic[index]).values()]
        if ending.without:
            row.append(f"{ending.without[index]:+z.2f}")
        rows.append([*row, NAMED_NOTE if is_named(ending, index, explanation) else ""])
    return aligned(rows, right=range(len(header)))


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines if line]
