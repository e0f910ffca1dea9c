"""Gathers what a story's trees, a writer and a judge have to show."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from storyend.explanations import Attended, ExplainedEnding, Explanation, Logic, Sentence, Token, Word
from storyend.inference.judge import Judge
from storyend.inference.writer import Writer
from storyend.models.writers.base import Insight
from storyend.records import Choice, Pair, Story, Tree
from storyend.text.graphs import clue_words, degrees
from storyend.text.parser import BUNDLED_PARSER, load_parser
from storyend.text.spelling import calm

MOST_SENTENCES = 64
_ATTENDED = 3
_PAIRS = 256


def explain(story: Story, endings: Sequence[str], writer: Writer | None, judge: Judge | None) -> Explanation:
    """Without `endings`, the writer's own ending is explained."""
    warnings: list[str] = []
    if len(story.sentences) > MOST_SENTENCES:
        warnings.append(f"the story has {len(story.sentences)} sentences, and the last {MOST_SENTENCES} are explained.")
    story = Story(story.sentences[-MOST_SENTENCES:])
    explained = [ExplainedEnding(text, written=False) for text in endings]
    if writer and not endings:
        (own,) = writer.write(story)
        explained, warnings = [ExplainedEnding(own.text, written=True)], [*warnings, *own.warnings]
    parser = getattr(writer and writer.loaded.model, "parser", None) or load_parser(BUNDLED_PARSER)
    trees = parser.parse([calm(text) for text in story.sentences])
    pooled: Sequence[Sequence[float]] = ()
    if writer:
        with writer.loaded.running():
            insight = writer.loaded.model.explain(story, [ending.text for ending in explained])
        if insight:
            pooled = insight.pooled
            explained = [replace(own, attention=_attention(insight, k, trees)) for k, own in enumerate(explained)]
    if judge and explained:
        choice = judge.choose(story, [ending.text for ending in explained])
        explained, warnings = _judged(judge, choice, explained), [*warnings, *choice.warnings]
    sentences = tuple(
        _sentence(text, tree, pooled[k] if k < len(pooled) else None)
        for k, (text, tree) in enumerate(zip(story.sentences, trees, strict=True))
    )
    chain = tuple(tuple(token.text for token in sentence.tokens if token.clue) for sentence in sentences)
    names = (own.name if own else None for own in (writer, judge))
    return Explanation(sentences, chain, tuple(explained), next(names), next(names), tuple(dict.fromkeys(warnings)))


def _sentence(text: str, tree: Tree, pooled: Sequence[float] | None) -> Sentence:
    clues = clue_words(tree)
    parts = zip(tree.words, tree.heads, tree.relations, degrees(tree), strict=True)
    tokens = (Token(*own, k in clues, round(pooled[k], 4) if pooled else None) for k, own in enumerate(parts))
    return Sentence(text, tuple(tokens))


def _attention(insight: Insight, ending: int, trees: Sequence[Tree]) -> tuple[Word, ...]:
    places = [(word, sentence, token) for sentence, tree in enumerate(trees) for token, word in enumerate(tree.words)]

    def strongest(weights: Sequence[float]) -> tuple[Attended, ...]:
        ranked = sorted(zip(places, weights, strict=True), key=lambda pair: -pair[1])
        return tuple(Attended(*place, round(weight, 4)) for place, weight in ranked[:_ATTENDED])

    return tuple(Word(word, strongest(weights)) for word, weights in insight.attention[ending])


def _judged(judge: Judge, choice: Choice, endings: Sequence[ExplainedEnding]) -> list[ExplainedEnding]:
    sentences, texts = choice.story.sentences, [ending.text for ending in endings]
    shorter = [Story(sentences[:k] + sentences[k + 1 :]) for k in range(len(sentences))]
    # A story needs a word, so its only sentence cannot be left out.
    if not all(any(map(str.isalnum, str(story))) for story in shorter):
        shorter = []
    without = [own for own in judge.choose_many((story, texts) for story in shorter) if isinstance(own, Choice)]
    pairs = [Pair(sentence, text, "neutral") for text in texts for sentence in sentences]
    logic = []
    for start in range(0, len(pairs), _PAIRS):
        with judge.loaded.running():
            found = judge.loaded.model.entailments(pairs[start : start + _PAIRS])
        logic += [Logic(*(round(value, 4) for value in row)) for row in ([] if found is None else found.tolist())]
    return [
        replace(
            ending,
            score=scored.score,
            probability=scored.probability,
            logic=tuple(logic[k * len(sentences) : (k + 1) * len(sentences)]),
            without=tuple(round(own.endings[k].score - scored.score, 4) + 0.0 for own in without),
        )
        for k, (ending, scored) in enumerate(zip(endings, choice.endings, strict=True))
    ]
