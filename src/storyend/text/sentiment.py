"""How happy or sad a sentence is, by VADER's word list and rules (Hutto and Gilbert 2014)."""

from __future__ import annotations

from functools import cache
from typing import Any


@cache
def _analyser() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()


def sentiment(sentence: str) -> float:
    """From -1 to 1."""
    return float(_analyser().polarity_scores(sentence)["compound"])
