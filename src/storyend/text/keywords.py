"""One keyword for each sentence, by RAKE (Rose et al. 2010)."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence
from itertools import groupby


def keywords(sentences: Sequence[Sequence[str]], known: Container[str]) -> list[str | None]:
    """Phrases are the runs between stop words. A word scores the mean length of the phrases that it stands in.

    Of words that tie the last is taken, which in English heads its phrase. A name is no keyword.
    """
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    def is_content(word: str) -> bool:
        return word.isalpha() and word.islower() and word not in ENGLISH_STOP_WORDS and word in known

    degrees: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for words in sentences:
        for phrase in (list(run) for content, run in groupby(words, is_content) if content):
            counts.update(phrase)
            degrees.update(phrase * len(phrase))
    return [
        max((word for word in reversed(words) if word in counts), key=lambda w: degrees[w] / counts[w], default=None)
        for words in sentences
    ]
