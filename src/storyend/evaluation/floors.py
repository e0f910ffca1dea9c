"""Floors: the baselines that need no model, which show how much a score is worth."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from storyend.records import Pair, Story


def ending_floors(stories: Sequence[Story]) -> dict[str, list[str]]:
    """Each floor's ending for each of `stories`."""
    next_stories = [*stories[1:], stories[0]]
    return {
        "repeat the first sentence": [story.sentences[0] for story in stories],
        "repeat the last sentence": [story.sentences[-1] for story in stories],
        "the next story's ending": [story.ending or "" for story in next_stories],
        "filler": [_filler(story) for story in stories],
    }


def choice_floors(stories: Sequence[Story]) -> dict[str, list[str]]:
    """Each floor's choice for each of `stories`."""
    return {
        "always the first ending": ["1"] * len(stories),
        "the longest ending": [_longest_endings(story) for story in stories],
    }


def pair_floors(pairs: Sequence[Pair]) -> dict[str, list[str]]:
    """Each floor's label for each of `pairs`."""
    label_counts = Counter(pair.label for pair in pairs)
    commonest_label, _ = label_counts.most_common(1)[0]
    return {"the commonest label": [commonest_label] * len(pairs)}


def _filler(story: Story) -> str:
    """Nonsense that beats the published systems on BLEU-1."""
    first_word = story.sentences[0].split()[0]
    last_words = story.sentences[-1].split()[-3:]
    return " ".join([first_word, "was to the a and", *last_words])


def _longest_endings(story: Story) -> str:
    """The numbers of the endings with the most words."""
    lengths = [len(ending.split()) for ending in story.candidates]
    return " ".join(str(number) for number, length in enumerate(lengths, start=1) if length == max(lengths))
