"""Makes cloze items of plain stories, for pre-training.

An ending from any other story is told by its names and its topic, which teaches no logic. So a wrong
ending is that of the most similar story, under this story's name, or the story's own turned round.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from random import Random

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from storyend.errors import StoryEndError
from storyend.models.judges.reading import encode
from storyend.records import Story
from storyend.storage.opening import Source
from storyend.text.opposites import opposite
from storyend.text.stories import checked_endings, record_key
from storyend.text.vocabulary import Vocabulary

_VOICES = {
    "i": ("i", "my", "me", "we", "our"),
    "he": ("he", "his", "him"),
    "she": ("she", "her"),
    "they": ("they", "their", "them"),
}
_SEARCHED = 500  # stories among which the most similar is sought: among more, its ending would often fit


def cloze_items(stories: Sequence[Story], vocabulary: Vocabulary, vectors: Tensor) -> list[Story]:
    rng = Random(0)
    words = [re.findall(r"[A-Za-z]+", str(story)) for story in stories]
    counts = Counter(chain(*words))
    names = [[word for word in line if _is_name(word, counts)] for line in words]
    topics = _topics(stories, names, vocabulary, vectors)
    by_voice = defaultdict(list)
    for index, line in enumerate(words):
        own = Counter(map(str.lower, line))
        by_voice[max(_VOICES, key=lambda voice: sum(own[word] for word in _VOICES[voice]))].append(index)

    items = []
    for group in by_voice.values():
        for rows in torch.tensor(group).split(_SEARCHED):
            similarity = (topics[rows] @ topics[rows].T).fill_diagonal_(-torch.inf)
            for index, other in zip(rows.tolist(), rows[similarity.argmax(dim=1)].tolist(), strict=True):
                right = stories[index].ending or ""
                borrowed = _renamed(stories[other].ending or "", names[other], names[index])
                wrong = [text for text in (borrowed, opposite(right, rng)) if text and text != right]
                if wrong:
                    items.append(Story(stories[index].sentences, candidates=(right, *wrong), label=1))
    return items


def _is_name(word: str, counts: Counter[str]) -> bool:
    return word.istitle() and len(word) > 1 and counts[word] > 5 * counts[word.lower()]


def _renamed(ending: str, theirs: Sequence[str], ours: Sequence[str]) -> str:
    swaps = dict(zip(dict.fromkeys(theirs), dict.fromkeys(ours), strict=False))
    return re.sub(r"[A-Za-z]+", lambda word: swaps.get(word[0], word[0]), ending)


def _topics(
    stories: Sequence[Story], names: Sequence[Sequence[str]], vocabulary: Vocabulary, vectors: Tensor
) -> Tensor:
    """(story, width): the direction of each plot's word vectors, where rare words count for more."""
    plots = [
        sorted(set(encode(vocabulary, str(story))) - set(vocabulary.encode(map(str.lower, own))))
        for story, own in zip(stories, names, strict=True)
    ]
    ids = torch.tensor(list(chain(*plots)), dtype=torch.long)
    rarity = (len(plots) / ids.bincount()[ids]).log()
    offsets = torch.tensor([0, *map(len, plots[:-1])]).cumsum(0)
    return normalize(embedding_bag(ids, vectors.detach().cpu(), offsets, mode="sum", per_sample_weights=rarity))


def written_items(stories: Sequence[Story], file: str) -> list[Story]:
    """Cloze items of the stories that `file` has a wrong ending for. It names them by hash, and so holds none."""
    source = Source(file)
    by_key = {record_key(story).hex(): story for story in stories}
    rows = (line.strip().partition("\t") for line in source.lines())
    items = [
        Story(story.sentences, candidates=checked_endings([story.ending or "", wrong]), label=1)
        for key, _, wrong in rows
        if (story := by_key.get(key))
    ]
    if not items:
        raise StoryEndError(f"{source.name} names none of the stories. Set stories to ROCStories' training set.")
    return items
