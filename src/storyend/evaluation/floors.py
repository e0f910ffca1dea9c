"""What a score is worth: the outputs that need no model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from storyend.records import Pair, Story


def ending_floors(stories: Sequence[Story]) -> dict[str, list[str]]:
    return {
        "repeat the first sentence": [story.sentences[0] for story in stories],
        "repeat the last sentence": [story.sentences[-1] for story in stories],
        "the next story's ending": [story.ending or "" for story in (*stories[1:], stories[0])],
        "filler": [_filler(story) for story in stories],
    }


def _filler(story: Story) -> str:
    """Nonsense that tops BLEU-1."""
    return " ".join([story.sentences[0].split()[0], "was to the a and", *story.sentences[-1].split()[-3:]])


def choice_floors(stories: Sequence[Story]) -> dict[str, list[str]]:
    def longest(story: Story) -> str:
        lengths = [len(ending.split()) for ending in story.candidates]
        return " ".join(str(number) for number, length in enumerate(lengths, start=1) if length == max(lengths))

    return {"always the first ending": ["1"] * len(stories), "the longest ending": list(map(longest, stories))}


def pair_floors(pairs: Sequence[Pair]) -> dict[str, list[str]]:
    label = Counter(pair.label for pair in pairs).most_common(1)[0][0]
    return {"the commonest label": [label] * len(pairs)}
