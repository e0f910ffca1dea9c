"""Warns of a story that is unlike those that a model learnt from."""

from __future__ import annotations

from storyend.inference.loading import Loaded
from storyend.models.adapted import Adapted
from storyend.records import Story

_FAR_LONGER = 3
_MANY_UNKNOWN = 0.3


def caveats(loaded: Loaded, story: Story) -> tuple[str, ...]:
    found = []
    most, usual, words = loaded.model.max_sentences, loaded.record.get("words"), len(str(story).split())
    if isinstance(loaded.model, Adapted):
        usual = None  # its base model has read far longer texts
    if len(story.sentences) > most:
        found.append(f"the story has {len(story.sentences)} sentences, and {loaded.name} read only the last {most}.")
    elif (read := loaded.model.words_read(story)) is not None:
        found.append(f"the story has {words} words, and {loaded.name} read only the last {read} or so.")
    if usual and words > _FAR_LONGER * usual:
        found.append(
            f"the story has {words} words, far longer than the {usual} or so that {loaded.name} learnt from. "
            "Its last sentences count most."
        )
    if (share := loaded.model.unknown_share(story)) > _MANY_UNKNOWN:
        found.append(f"{share:.0%} of the story's words are unknown to {loaded.name}, which knows everyday English.")
    return tuple(found)
