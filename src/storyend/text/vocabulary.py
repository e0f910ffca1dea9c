"""The words that a model knows, and their ids."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

SPECIALS = ("<start>", "<unk>", "<name>")
START, UNKNOWN, NAME = range(len(SPECIALS))


class Vocabulary:
    def __init__(self, words: Iterable[str]) -> None:
        self.words: Sequence[str] = list(dict.fromkeys([*SPECIALS, *words]))
        self.ids = {word: index for index, word in enumerate(self.words) if index >= len(SPECIALS)}

    @classmethod
    def commonest(cls, counts: Counter[str], size: int, *, always: Iterable[str] = ()) -> Vocabulary:
        ranked = sorted(counts, key=lambda word: (-counts[word], word))
        return cls([*always, *ranked[:size]])

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self.ids

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self.ids.get(word, UNKNOWN) for word in words]

    def spell(self, ids: Iterable[int]) -> list[str]:
        return [self.words[index] for index in ids]
