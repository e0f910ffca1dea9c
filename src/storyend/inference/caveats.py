"""Warns of a story that is unlike those that a model learnt from."""

from __future__ import annotations

from storyend.inference.loading import Loaded
from storyend.records import Story

_FAR_LONGER = 3
_MANY_UNKNOWN = 0.3


def caveats(loaded: Loaded, story: Story) -> tuple[str, ...]:
    found = []
    most, usual, words = loaded.model.max_sentences, loaded.record.get("words"), len(str(story).split())
    if len(story.sentences) > most:
        found.append(f"the story has {len(story.sentences)} sentences, and {loaded.name} read only the last {most}.")
    if usual and words > _FAR_LONGER * usual:
        found.append(
            f"the story has {words} words, far longer than the {usual} or so that {loaded.name} learnt from. "
            "Its last sentences count most."
        )
    if (share := loaded.model.unknown_share(story)) > _MANY_UNKNOWN:
        found.append(f"{share:.0%} of the story's words are unknown to {loaded.name}, which knows everyday English.")
    return tuple(found)
