"""Whether a text that is being written has come to the end of its last sentence."""

from __future__ import annotations

import re
from enum import Enum

from storyend.text.cleaning import clean
from storyend.text.sentences import TITLES, split_sentences

_MARK = re.compile(r"""(\w*)[.!?]["']*$""")
# "$5." may go on as "$5.50", "U." as "U.S.", and "Run!" as '"Run!" she said.'
_DOUBTFUL = re.compile(r"""(\d|\b(?<!')\w|\betc|\bvs)\.$|[!?]["']$""")


class Closure(Enum):
    OPEN = "an earlier sentence, or a quotation, is still being written"
    LAST = "the last sentence is being written"
    MAYBE = "the last sentence may have ended"
    CLOSED = "the last sentence has ended"


def closure(text: str, sentences: int) -> Closure:
    text = clean(text)
    if text.count('"') % 2:
        return Closure.OPEN
    mark = _MARK.search(text)
    if mark and mark[1].lower() not in TITLES and len(split_sentences(f"{text} Then it went")) > sentences:
        return Closure.MAYBE if _DOUBTFUL.search(text) else Closure.CLOSED
    return Closure.LAST if len(split_sentences(text)) >= sentences else Closure.OPEN


def finished_and_rest(text: str) -> tuple[tuple[str, ...], str]:
    """The whole sentences that a text begins with, and the unfinished one after them."""
    sentences = split_sentences(text)
    if not sentences or closure(sentences[-1], 1) is Closure.CLOSED:
        return sentences, ""
    return sentences[:-1], sentences[-1]
