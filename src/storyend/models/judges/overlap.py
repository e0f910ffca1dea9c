"""How an ending's words overlap its story's, which shows a copy, a restatement or another topic."""

from __future__ import annotations

import math
from collections.abc import Container
from itertools import pairwise

import torch
from torch import Tensor

from storyend.records import Story
from storyend.text.words import unknown_share, words_of

SENTENCE_FEATURES = 4
ENDING_FEATURES = 6
_STEM = 5  # letters; a crude stem lets "painted" match "painting"
_SHORTEST_CONTENT_WORD = 4


class _Text:
    def __init__(self, text: str) -> None:
        self.words = [word for word in words_of(text) if word.isalpha()]
        self.stems = {word[:_STEM] for word in self.words}
        self.content = {stem for stem in self.stems if len(stem) >= _SHORTEST_CONTENT_WORD}
        self.bigrams = set(pairwise(self.words))


def _share(part: set[str] | set[tuple[str, str]], whole: Container[object]) -> float:
    return sum(member in whole for member in part) / max(len(part), 1)


def sentence_overlaps(story: Story, count: int) -> Tensor:
    """(ending, count, SENTENCE_FEATURES), for the last `count` sentences. A shorter story is padded in front."""
    sentences = [_Text(sentence) for sentence in story.sentences[-count:]]
    features = torch.zeros(len(story.candidates), count, SENTENCE_FEATURES)
    for ending_features, ending in zip(features, map(_Text, story.candidates), strict=True):
        rows = []
        for sentence in sentences:
            both_ways = [_share(ending.stems, sentence.stems), _share(sentence.stems, ending.stems)]
            rows.append(
                [*both_ways, _share(ending.content, sentence.content), _share(ending.bigrams, sentence.bigrams)]
            )
        ending_features[-len(rows) :] = torch.tensor(rows)
    return features


def ending_overlaps(story: Story, known: Container[str]) -> Tensor:
    """(ending, ENDING_FEATURES), with the whole story and with the `known` words."""
    plot = _Text(str(story))
    rows = []
    for text in story.candidates:
        ending = _Text(text)
        rows.append(
            [
                _share(ending.stems, plot.stems),
                _share(ending.content, plot.content),
                _share(ending.bigrams, plot.bigrams),
                unknown_share(text, known),
                len(ending.stems) / max(len(ending.words), 1),
                math.exp(-len(ending.words) / 2),  # tells only the very short, since length is no sign of sense
            ]
        )
    return torch.tensor(rows)
