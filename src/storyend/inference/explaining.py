"""Gathers what a story's trees, the checks, a writer and a judge have to show."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from storyend.explanations import Attended, ExplainedEnding, Explanation, Logic, Sentence, Token, Word
from storyend.findings import check_ending
from storyend.inference.judge import Judge
from storyend.inference.reviewing import is_calibrated
from storyend.inference.verdicts import ending_verdict, overall_verdict
from storyend.inference.writer import Writer
from storyend.records import Choice, Pair, Review, Story, Tree
from storyend.text.graphs import clue_words, degrees
from storyend.text.parser import BUNDLED_PARSER, load_parser
from storyend.text.spelling import calm

MOST_SENTENCES = 64
_ATTENDED_WORDS = 3
_BATCH_PAIRS = 256
_DIGITS = 4


def explain(
    story: Story, endings: Sequence[str], writer: Writer | None, judge: Judge | None, **options: Any
) -> Explanation:
    """Without `endings`, the writer's own ending is explained, which it writes with `options`."""
    warnings: list[str] = []
    if len(story.sentences) > MOST_SENTENCES:
        warnings.append(f"the story has {len(story.sentences)} sentences, and the last {MOST_SENTENCES} are explained.")
    # The checks and the judge get the whole story, as they do in `choose` and `review`.
    story = Story(story.sentences)
    shown = Story(story.sentences[-MOST_SENTENCES:])

    texts = list(endings)
    if writer and not endings:
        for ending in writer.write(shown, **options):
            texts.append(ending.text)
            warnings += ending.warnings
    explained = [ExplainedEnding(text, written=not endings, findings=check_ending(story, text)) for text in texts]

    trees = _trees(shown, writer)
    insight = writer.loaded.insight(shown, texts) if writer else None
    if insight:
        for index, attention in enumerate(insight.attention):
            explained[index] = replace(explained[index], attention=_attended_words(attention, trees))

    if judge and texts:
        choice = judge.choose(story, texts)
        explained = _with_judgement(judge, choice, explained)
        review = judge.review(story, texts)
        explained = _with_review(review, explained)
        warnings += choice.warnings
    explained = [replace(ending, verdict=ending_verdict(ending, explained)) for ending in explained]

    sentences = _sentences(shown, trees, insight.pooled if insight else ())
    return Explanation(
        sentences,
        clue_chain=tuple(map(_clues, sentences)),
        endings=tuple(explained),
        model=writer.name if writer else None,
        judge=judge.name if judge else None,
        warnings=tuple(dict.fromkeys(warnings)),
        verdict=overall_verdict(explained),
        first_sentence=len(story.sentences) - len(shown.sentences) + 1,
    )


def _trees(story: Story, writer: Writer | None) -> Sequence[Tree]:
    texts = [calm(text) for text in story.sentences]
    writer_trees = writer.loaded.trees(texts) if writer else None
    return writer_trees or load_parser(BUNDLED_PARSER).parse(texts)


def _sentences(story: Story, trees: Sequence[Tree], pooled: Sequence[Sequence[float]]) -> tuple[Sentence, ...]:
    sentences = []
    for index, (text, tree) in enumerate(zip(story.sentences, trees, strict=True)):
        shares = pooled[index] if index < len(pooled) else ()
        sentences.append(Sentence(text, _tokens(tree, shares)))
    return tuple(sentences)


def _tokens(tree: Tree, shares: Sequence[float]) -> tuple[Token, ...]:
    clues = clue_words(tree)
    tokens = []
    for index, degree in enumerate(degrees(tree)):
        share = round(shares[index], _DIGITS) if shares else None
        tokens.append(Token(tree.words[index], tree.heads[index], tree.relations[index], degree, index in clues, share))
    return tuple(tokens)


def _clues(sentence: Sentence) -> tuple[str, ...]:
    return tuple(token.text for token in sentence.tokens if token.clue)


def _attended_words(attention: Sequence[tuple[str, Sequence[float]]], trees: Sequence[Tree]) -> tuple[Word, ...]:
    """Each word of an ending, with the story's words that it attends to most."""
    places = []
    for sentence, tree in enumerate(trees):
        places += [(word, sentence, token) for token, word in enumerate(tree.words)]
    words = []
    for word, weights in attention:
        ranked = sorted(zip(places, weights, strict=True), key=lambda pair: -pair[1])
        strongest = [Attended(*place, round(weight, _DIGITS)) for place, weight in ranked[:_ATTENDED_WORDS]]
        words.append(Word(word, tuple(strongest)))
    return tuple(words)


def _with_judgement(judge: Judge, choice: Choice, endings: Sequence[ExplainedEnding]) -> list[ExplainedEnding]:
    sentences = choice.story.sentences[-MOST_SENTENCES:]
    texts = [ending.text for ending in endings]
    ablations = _leave_one_out(judge, choice.story.sentences, texts)
    logic = _logic(judge, sentences, texts)
    judged = []
    for index, (ending, scored) in enumerate(zip(endings, choice.endings, strict=True)):
        # Adding 0.0 turns -0.0 into 0.0.
        changes = [round(ablation.endings[index].score - scored.score, _DIGITS) + 0.0 for ablation in ablations]
        first = index * len(sentences)
        judged.append(
            replace(
                ending,
                score=scored.score,
                probability=scored.probability,
                rank=choice.ranks[index],
                logic=tuple(logic[first : first + len(sentences)]),
                without=tuple(changes),
            )
        )
    return judged


def _with_review(review: Review, endings: Sequence[ExplainedEnding]) -> list[ExplainedEnding]:
    reviewed_endings = []
    for ending, reviewed in zip(endings, review.endings, strict=True):
        fit = reviewed.fit if is_calibrated(review) else None
        findings = reviewed.findings or ending.findings
        reviewed_endings.append(replace(ending, fit=fit, findings=findings, error=reviewed.error))
    return reviewed_endings


def _leave_one_out(judge: Judge, sentences: tuple[str, ...], endings: Sequence[str]) -> list[Choice]:
    """The judge's choice without each of the sentences that are shown, in turn."""
    indexes = range(len(sentences))[-MOST_SENTENCES:]
    shorter = [Story(sentences[:index] + sentences[index + 1 :]) for index in indexes]
    # A story needs a word, so its only sentence cannot be left out.
    if not all(any(map(str.isalnum, str(story))) for story in shorter):
        return []
    choices = judge.choose_many((story, endings) for story in shorter)
    return [choice for choice in choices if isinstance(choice, Choice)]


def _logic(judge: Judge, sentences: Sequence[str], endings: Sequence[str]) -> list[Logic]:
    """For each ending, then each sentence. Empty if the judge has no view of entailment."""
    pairs = [Pair(sentence, ending, "neutral") for ending in endings for sentence in sentences]
    logic = []
    for start in range(0, len(pairs), _BATCH_PAIRS):
        for row in judge.loaded.entailments(pairs[start : start + _BATCH_PAIRS]):
            entail, neutral, contradict = (round(value, _DIGITS) for value in row)
            logic.append(Logic(entail, neutral, contradict))
    return logic
