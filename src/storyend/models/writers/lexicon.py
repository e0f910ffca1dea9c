"""How the writers that learn from scratch turn a story's words into ids, and ids into an ending."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from storyend.records import Tree
from storyend.text import spelling
from storyend.text.vocabulary import NAME, UNKNOWN, Vocabulary


@dataclass(frozen=True, slots=True)
class Passage:
    """A parsed story in a writer's spelling, and in training its ending."""

    sentences: list[list[str]]
    trees: Sequence[Tree]
    ending: Sequence[str] = ()

    @classmethod
    def of(cls, trees: Sequence[Tree], ending: Sequence[str], known: Collection[str]) -> Passage:
        sentences = spelling.story_forms(trees, known)
        if not ending:
            return cls(sentences, trees)
        names = set(chain(*sentences))
        return cls(sentences, trees, spelling.ending_forms(spelling.one_sentence(ending), names, known))

    @property
    def words(self) -> list[str]:
        return list(chain(*self.sentences))


def build_vocabulary(stories: Sequence[tuple[Sequence[Tree], Sequence[str]]], size: int) -> Vocabulary:
    """stories: each one's trees, and its ending's tokens."""
    known = spelling.usual_spellings(
        words for trees, ending in stories for words in (*(tree.words for tree in trees), ending)
    )
    counts: Counter[str] = Counter()
    for trees, ending in stories:
        passage = Passage.of(trees, ending, known)
        counts.update(chain(passage.words, passage.ending))
    return Vocabulary.commonest(counts, size, always=spelling.STOPS)


class StoryWords:
    """One story's ids. Its words outside the vocabulary get ids past the vocabulary's end."""

    def __init__(self, vocabulary: Vocabulary, words: Sequence[str], *, hidden: Collection[str] = ()) -> None:
        """`hidden` words are treated as unknown, which is how training teaches new names."""
        self.vocabulary = vocabulary
        self.story = words
        self.hidden = hidden
        self.extra = [word for word in dict.fromkeys(words) if word in hidden or word not in vocabulary]
        self._extra_ids = {word: len(vocabulary) + index for index, word in enumerate(self.extra)}

    def read(self, words: Iterable[str]) -> list[int]:
        """The ids whose vectors stand for the words."""
        ids = self.vocabulary.ids
        return [ids[word] if word in ids and word not in self.hidden else self._stand_in(word) for word in words]

    def written(self, words: Iterable[str]) -> list[int]:
        """The ids by which a writer that copies gives the words."""
        return [self._extra_ids.get(word) or self.vocabulary.ids.get(word, UNKNOWN) for word in words]

    def spell(self, ids: Iterable[int]) -> list[str]:
        known = self.vocabulary.words
        return [known[index] if index < len(known) else self.extra[index - len(known)] for index in ids]

    def _stand_in(self, word: str) -> int:
        if word in self.hidden:
            return NAME
        return self.vocabulary.ids.get(word.lower(), NAME if word[0].isupper() else UNKNOWN)


def is_name(word: str) -> bool:
    return word[0].isupper() and word not in spelling.COMMON_CAPITALS
