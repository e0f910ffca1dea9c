"""How happy or sad a sentence is, by VADER's word list and rules (Hutto and Gilbert 2014)."""

from __future__ import annotations

from functools import cache
from typing import Any, Literal

Mood = Literal["happy", "sad"]
SIGNS = {"happy": 1, "sad": -1}
_CLEAR = 0.35  # weaker than this, VADER is often moved by a word that means nothing of the kind


@cache
def _analyser() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()


def sentiment(sentence: str) -> float:
    """From -1 to 1."""
    return float(_analyser().polarity_scores(sentence)["compound"])


def valence(word: str) -> float:
    """From -4 to 4; 0 for a word that is not in the list."""
    return float(_analyser().lexicon.get(word.strip().lower(), 0))


def mood_of(text: str) -> Mood | None:
    value = sentiment(text)
    return "happy" if value >= _CLEAR else "sad" if value <= -_CLEAR else None
