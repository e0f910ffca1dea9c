"""METEOR, from NLTK: matches of words, stems and WordNet synonyms, with a penalty for their order."""

from __future__ import annotations

from storyend.errors import StoryEndError
from storyend.metrics.base import Item, mean_metric


def meteor(item: Item) -> float:
    """The item's score against its closest reference, from 0 to 1."""
    from nltk.corpus import wordnet
    from nltk.translate.meteor_score import meteor_score

    return float(meteor_score(item.reference_tokens, item.output_tokens, wordnet=wordnet))


def require_wordnet() -> None:
    """NLTK does not come with its data, and storyend does not fetch it unasked."""
    from nltk.corpus import wordnet

    try:
        wordnet.synsets("story")
    except LookupError as error:
        remedy = "Run: python -m nltk.downloader wordnet. Or set NLTK_DATA to a folder that has it."
        if "writable by other accounts" in str(error):  # as conda's copy is
            remedy = "NLTK refuses its copy, which other accounts can write to. Run chmod -R go-w on nltk_data."
        raise StoryEndError(f"meteor needs WordNet. {remedy}") from error


METEOR = mean_metric("METEOR", meteor, scale=100)
