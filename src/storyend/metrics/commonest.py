"""What a system says most often, which shows whether it has collapsed to stock endings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from storyend.metrics.base import count_ngrams
from storyend.metrics.conventions import CONVENTIONS
from storyend.records import Commonest, Share

_PHRASE_WORDS = 3
_PHRASES = 5
# A collapse: this share of the endings, so many at least, and so many times as often as in the references.
_ENDING_SHARE = 0.05
_PHRASE_SHARE = 0.2
_LEAST_COUNT = 5
_TIMES_THE_REFERENCES = 5


def commonest(endings: Sequence[str]) -> Commonest:
    """The commonest ending, its first word aside, and the phrases that most endings hold."""
    words = [_words(ending) for ending in endings]
    stock_ending, count = max(_ending_counts(words).items(), key=lambda pair: pair[1], default=("", 0))
    spellings = Counter(text for text, tokens in zip(endings, words, strict=True) if _rest(tokens) == stock_ending)
    example = max(spellings, key=spellings.__getitem__, default="")
    phrases = [Share(phrase, count / len(endings)) for phrase, count in _phrase_counts(words).most_common(_PHRASES)]
    return Commonest(Share(example, count / len(endings)), tuple(phrases))


def collapse_warning(endings: Sequence[str], references: Sequence[str]) -> str | None:
    """A warning if one ending or phrase is far commoner in `endings` than in `references`."""
    stock = commonest(endings)
    reference_words = [_words(reference) for reference in references]

    def is_overused(share: float, limit: float, reference_count: int) -> bool:
        count = round(share * len(endings))
        return share > limit and count >= max(_LEAST_COUNT, _TIMES_THE_REFERENCES * reference_count)

    text, share = stock.ending.text, stock.ending.share
    if is_overused(share, _ENDING_SHARE, _ending_counts(reference_words)[_rest(_words(text))]):
        return f'it has collapsed: {share:.0%} of its endings are "{text[:80]}", their first word aside.'
    reference_phrases = _phrase_counts(reference_words)
    for phrase in stock.phrases:
        if is_overused(phrase.share, _PHRASE_SHARE, reference_phrases[phrase.text]):
            return f'it has collapsed: {phrase.share:.0%} of its endings say "{phrase.text}".'
    return None


def _words(text: str) -> list[str]:
    return [token for token in CONVENTIONS["story"](text) if token[0].isalnum()]


def _rest(words: Sequence[str]) -> str:
    """An ending without its first word, which is mostly a name or a pronoun."""
    return " ".join(words[1:] or words)


def _ending_counts(endings: Sequence[Sequence[str]]) -> Counter[str]:
    return Counter(_rest(words) for words in endings if words)


def _phrase_counts(endings: Sequence[Sequence[str]]) -> Counter[str]:
    """How many endings hold each phrase."""
    counts: Counter[str] = Counter()
    for words in endings:
        counts.update(map(" ".join, count_ngrams(words, _PHRASE_WORDS)))
    return counts
