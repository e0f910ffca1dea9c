"""Splits a story into sentences by rule, so that reading a file needs no model.

The libraries that pass more of pySBD's golden rules all cut the speech tag off `"Run!" Tom shouted.`
"""

from __future__ import annotations

import re

from storyend.text.cleaning import clean

_POSSIBLE_END = re.compile(
    r"""(?<![.!?]) (?P<mark> \.(?:\ \.){2,} | [.!?]+ ) (?P<closers> ["')\]]* )
    (?: (?P<space>\ ) | (?<=[a-z]{2}[.!?]) (?=[A-Z][a-z]|[AI][ ']) )  # the space may be missing: "beans.A rabbit"
    """,
    re.VERBOSE,
)
_CONTEXT = 60  # characters on each side of a mark that decide about it

TITLES = frozenset("mr mrs ms mx dr prof st mt ft capt sgt lt col gen gov sen rev fr det".split())
_NEVER_LAST = TITLES | {"vs", "e.g", "i.e", "approx"}
_ABBREVIATIONS = frozenset("etc jr sr inc ltd co corp ave rd blvd dept lb lbs oz ph.d feb aug sept oct nov dec".split())
_BEFORE_NUMBERS = frozenset("no n° p pp vol fig jan".split())
_INITIALS = re.compile(r"\d*(?:[a-z]\.)+[a-z]")
_WEB_ADDRESS = re.compile(r"[/@]|www\.|\.(?:com|org|net)\b", re.IGNORECASE)
_OPENERS = frozenset(
    """i he she it we they you the a an this that there then but so when after his her my our their
    how what why where""".split()
)
_DAYS = frozenset("monday tuesday wednesday thursday friday saturday sunday".split())

_SPEAKER = r"(?:(?:the|a|my|his|her|our|their) (?:\w+ ){1,2}|(?:mrs?|ms|dr)\. \w+ |(?-i:(?:[A-Z][\w'-]+ ){2,3})|\w+ )"
_SPEECH_VERB = (
    r"(?:said|says|asked|asks|cried|shouted|shouts|yelled|yells|screamed|whispered|whispers|replied|replies|answered"
    r"|called|exclaimed|muttered|mumbled|murmured|thought|wondered|begged|pleaded|demanded|insisted|shrieked|roared)"
)
_HOW_SPOKEN = r"(?: (?:him|her|them|me|us|out))? (?:from|in|with|as|at|to|while|through|when|and|\w+ly|\w+ing)\b"
_SPEECH_TAG = re.compile(rf"{_SPEAKER}?{_SPEECH_VERB}(?:(?: \w+){{0,2}}[.,]|{_HOW_SPOKEN})", re.IGNORECASE)
_BARE_SPEECH_TAG = re.compile(rf"{_SPEAKER}?{_SPEECH_VERB}(?: \w+ly)? ?\.", re.IGNORECASE)


def split_sentences(text: str) -> tuple[str, ...]:
    """A blank line always ends a sentence. A line break does where the lines have no full stops."""
    has_marks = re.search(r"[.!?]", text)
    blocks = re.split(r"\n\s*\n", text) if has_marks else text.splitlines()
    sentences = []
    for block in blocks:
        sentences += _split_block(clean(block))
    return tuple(sentences)


def _split_block(text: str) -> list[str]:
    sentences = []
    start = 0
    for end in _POSSIBLE_END.finditer(text):
        before = text[max(start, end.start() - _CONTEXT) : end.start()]
        after = text[end.end() : end.end() + _CONTEXT]
        if not end["space"] and _is_inside_address(before, after):
            continue
        if _ends_sentence(before, end["mark"], end["closers"], after):
            sentences.append(text[start : end.end("closers")])
            start = end.end()
    if text:
        sentences.append(text[start:])
    return sentences


def _is_inside_address(before: str, after: str) -> bool:
    word = before.rpartition(" ")[2] + "." + after.partition(" ")[0]
    return bool(_WEB_ADDRESS.search(word))


def _ends_sentence(before: str, mark: str, closers: str, after: str) -> bool:
    """`closers` are the quotation marks and brackets that follow the mark."""
    next_word = re.search(r"\w+", after)
    if next_word is None or after[0] in ".,!?;:" or not re.search(r"\w", before):
        return False
    following = next_word[0]
    if re.fullmatch(r"\d{1,2}", before) and mark == ".":  # the number of an item in a list
        return False
    if closers:
        # A small letter says nothing in a text that has no capitals.
        goes_on = following.islower() and not before.islower()
        if mark != ".":
            return not (goes_on or _SPEECH_TAG.match(after))
        if goes_on:
            return following in _OPENERS and not _SPEECH_TAG.match(after)
        return not _BARE_SPEECH_TAG.match(after)
    if mark.startswith(("..", ". .")):
        return following[0].isupper()
    if mark == ".":
        return _is_full_stop(before, following)
    # The mark may be part of a name: "She works at Yahoo! in accounting."
    follows_name = before.rpartition(" ")[2].istitle()
    return not (follows_name and following.islower() and following not in _OPENERS)


def _is_full_stop(before: str, following: str) -> bool:
    """Tells a full stop from the point of an abbreviation."""
    words = before.split(" ")
    last_word = words[-1].lstrip("\"'([")
    word = last_word.lower()
    opener_follows = following.lower() in _OPENERS and (following[0].isupper() or before.islower())
    if word in _NEVER_LAST:
        return word in ("st", "dr") and opener_follows
    if word in _BEFORE_NUMBERS and following.isdigit():
        return False
    if word.endswith(("a.m", "p.m")):
        # "At 9 a.m. Mara left" has no room for a verb before the time; "She left at 9 a.m. Mara" has.
        is_adverbial = len(words) <= 4 and words[0].lower() in ("at", "by", "around", "before", "after")
        name_follows = following[0].isupper() and following.lower() not in _DAYS
        return not is_adverbial and (opener_follows or name_follows)
    if word in _ABBREVIATIONS or _INITIALS.fullmatch(word):
        return opener_follows
    if len(last_word) == 1 and last_word.isupper() and last_word != "I":
        is_grade = len(words) > 1 and words[-2].lower() in ("a", "an", "plan", "vitamin")
        return opener_follows or is_grade
    return True
