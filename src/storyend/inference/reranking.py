"""A judge's order for a writer's candidates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from storyend.findings import check_ending
from storyend.inference.judge import Judge
from storyend.records import Ending, Story


def rerank(
    stories: Sequence[Story], candidates: Sequence[Sequence[Ending]], judge: Judge, *, writer_weight: float
) -> list[list[Ending]]:
    """Each story's candidates, best first, scored by the judge plus `writer_weight` times the writer.

    A judge finds many endings equally fitting, and the writer's score can then decide. An ending with a finding
    comes after all the sound ones, whatever its score.
    """
    items = []
    for story, endings in zip(stories, candidates, strict=True):
        if endings:
            items.append(replace(story, candidates=tuple(ending.text for ending in endings)))
    choices = iter(judge.judge_batch(items) if items else ())

    ranked = []
    for story, endings in zip(stories, candidates, strict=True):
        judged = next(choices).endings if endings else ()
        blended = []
        for written, scored in zip(endings, judged, strict=True):
            blended.append(replace(written, score=scored.score + writer_weight * written.score))
        ranked.append(_sound_and_best_first(story, blended))
    return ranked


def _sound_and_best_first(story: Story, endings: Sequence[Ending]) -> list[Ending]:
    return sorted(endings, key=lambda ending: (bool(check_ending(story, ending.text)), -ending.score))
