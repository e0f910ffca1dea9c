"""Makes cloze items from plain stories, for pre-training.

An ending from a random story is given away by its names and its topic, which teaches no logic. So a wrong ending
is either that of the most similar story, with this story's names, or the right ending with its meaning reversed.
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
_POOL_SIZE = 500  # stories that are searched for the most similar one; in a larger pool, its ending would often fit


def cloze_items(stories: Sequence[Story], vocabulary: Vocabulary, vectors: Tensor) -> list[Story]:
    """Gives `stories` wrong endings. `vectors` (word, width), for the words of `vocabulary`, measure similarity."""
    rng = Random(0)
    story_words = [re.findall(r"[A-Za-z]+", str(story)) for story in stories]
    counts = Counter(chain(*story_words))
    names = []
    by_voice = defaultdict(list)
    for index, words in enumerate(story_words):
        names.append([word for word in words if _is_name(word, counts)])
        by_voice[_voice(words)].append(index)
    topics = _topics(stories, names, vocabulary, vectors)

    items = []
    for group in by_voice.values():
        for pool in torch.tensor(group).split(_POOL_SIZE):
            similarity = (topics[pool] @ topics[pool].T).fill_diagonal_(-torch.inf)
            nearest = pool[similarity.argmax(dim=1)]
            for index, other in zip(pool.tolist(), nearest.tolist(), strict=True):
                right = stories[index].ending or ""
                borrowed = _renamed(stories[other].ending or "", names[other], names[index])
                wrong = [text for text in (borrowed, opposite(right, rng)) if text and text != right]
                if wrong:
                    items.append(Story(stories[index].sentences, candidates=(right, *wrong), label=1))
    return items


def _voice(words: Sequence[str]) -> str:
    """The key of `_VOICES` whose pronouns a story uses most."""
    counts = Counter(map(str.lower, words))

    def pronoun_count(voice: str) -> int:
        return sum(counts[pronoun] for pronoun in _VOICES[voice])

    return max(_VOICES, key=pronoun_count)


def _is_name(word: str, counts: Counter[str]) -> bool:
    return word.istitle() and len(word) > 1 and counts[word] > 5 * counts[word.lower()]


def _renamed(ending: str, old_names: Sequence[str], new_names: Sequence[str]) -> str:
    """Swaps the names in `ending`, pairing the old with the new in order of first appearance."""
    swaps = dict(zip(dict.fromkeys(old_names), dict.fromkeys(new_names), strict=False))
    return re.sub(r"[A-Za-z]+", lambda word: swaps.get(word[0], word[0]), ending)


def _topics(
    stories: Sequence[Story], names: Sequence[Sequence[str]], vocabulary: Vocabulary, vectors: Tensor
) -> Tensor:
    """(story, width): the IDF-weighted sum of each plot's word vectors, without names, at unit length."""
    plots = []
    for story, story_names in zip(stories, names, strict=True):
        word_ids = set(encode(vocabulary, str(story)))
        name_ids = set(vocabulary.encode(map(str.lower, story_names)))
        plots.append(sorted(word_ids - name_ids))
    ids = torch.tensor(list(chain(*plots)), dtype=torch.long)
    idf = (len(plots) / ids.bincount()[ids]).log()
    offsets = torch.tensor([0, *map(len, plots[:-1])]).cumsum(0)
    return normalize(embedding_bag(ids, vectors.detach().cpu(), offsets, mode="sum", per_sample_weights=idf))


def written_items(stories: Sequence[Story], file: str) -> list[Story]:
    """Cloze items for those `stories` that have a wrong ending in `file`.

    Each line of the file is a story's hash, a tab and the wrong ending. So it holds none of the stories' text.
    """
    source = Source(file)
    by_key = {record_key(story).hex(): story for story in stories}
    items = []
    for line in source.lines():
        key, _, wrong = line.strip().partition("\t")
        if story := by_key.get(key):
            candidates = checked_endings([story.ending or "", wrong])
            items.append(Story(story.sentences, candidates=candidates, label=1))
    if not items:
        raise StoryEndError(f"{source.name} names none of the stories. Set stories to ROCStories' training set.")
    return items
