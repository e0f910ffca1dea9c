"""How the writers that are trained from scratch turn a story's words into ids, and ids into an ending."""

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
        """trees: the parsed sentences. ending: its tokens, if there is one. known: the vocabulary's words."""
        sentences = spelling.story_forms(trees, known)
        if not ending:
            return cls(sentences, trees)
        names = set(chain(*sentences))
        return cls(sentences, trees, spelling.ending_forms(spelling.one_sentence(ending), names, known))

    @property
    def words(self) -> list[str]:
        return list(chain(*self.sentences))


def build_vocabulary(stories: Sequence[tuple[Sequence[Tree], Sequence[str]]], size: int) -> Vocabulary:
    """The `size` most frequent words of `stories`, each given as its parsed sentences and its ending's tokens."""
    sentences: list[Sequence[str]] = []
    for trees, ending in stories:
        sentences += [tree.words for tree in trees]
        sentences.append(ending)
    known = spelling.usual_spellings(sentences)
    counts: Counter[str] = Counter()
    for trees, ending in stories:
        passage = Passage.of(trees, ending, known)
        counts.update(chain(passage.words, passage.ending))
    return Vocabulary.commonest(counts, size, always=spelling.STOPS)


class StoryWords:
    """The extended vocabulary of one story: its `extra` words, which the vocabulary lacks, get ids past the end."""

    def __init__(self, vocabulary: Vocabulary, words: Sequence[str], *, hidden: Collection[str] = ()) -> None:
        """`words` is the story. Training treats some names as `hidden` (unknown), to teach the copying of new ones."""
        self.vocabulary = vocabulary
        self.story = words
        self.hidden = hidden
        self.extra = [word for word in dict.fromkeys(words) if word in hidden or word not in vocabulary]
        self._extra_ids = {word: len(vocabulary) + index for index, word in enumerate(self.extra)}

    def read(self, words: Iterable[str]) -> list[int]:
        """The input ids of `words`. A word outside the vocabulary gets a stand-in's id."""
        ids = self.vocabulary.ids
        return [ids[word] if word in ids and word not in self.hidden else self._stand_in(word) for word in words]

    def written(self, words: Iterable[str]) -> list[int]:
        """The output ids of `words`, in the extended vocabulary of a writer that copies."""
        return [self._extra_ids.get(word) or self.vocabulary.ids.get(word, UNKNOWN) for word in words]

    def spell(self, ids: Iterable[int]) -> list[str]:
        """The words of output `ids`: the inverse of `written`."""
        known = self.vocabulary.words
        return [known[index] if index < len(known) else self.extra[index - len(known)] for index in ids]

    def _stand_in(self, word: str) -> int:
        if word in self.hidden:
            return NAME
        fallback = NAME if word[0].isupper() else UNKNOWN
        return self.vocabulary.ids.get(word.lower(), fallback)


def is_name(word: str) -> bool:
    return word[0].isupper() and word not in spelling.COMMON_CAPITALS
