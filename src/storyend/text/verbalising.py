"""A triple of ConceptNet or ATOMIC as a sentence."""

from __future__ import annotations

import re

_PHRASES = {
    "AtLocation": "is found at",
    "CapableOf": "can",
    "CausesDesire": "makes you want to",
    "CreatedBy": "is created by",
    "DefinedAs": "is defined as",
    "Desires": "wants",
    "HasA": "has",
    "HasFirstSubevent": "begins when you",
    "HasLastSubevent": "ends when you",
    "HasPrerequisite": "requires you to",
    "HasProperty": "is",
    "HasSubevent": "may make you",
    "IsA": "is a kind of",
    "MadeOf": "is made of",
    "MotivatedByGoal": "is done in order to",
    "NotCapableOf": "cannot",
    "NotDesires": "does not want",
    "NotHasA": "has no",
    "NotHasProperty": "is not",
    "NotIsA": "is not",
    "PartOf": "is part of",
    "ReceivesAction": "can be",
    "RelatedTo": "is related to",
    "SymbolOf": "stands for",
    "UsedFor": "is used for",
}
_INFERENCES = {
    "xIntent": "They meant",
    "xNeed": "First they needed",
    "xAttr": "They are",
    "xEffect": "As a result, they:",
    "xReact": "They feel",
    "xWant": "Then they want",
    "oEffect": "As a result, others:",
    "oReact": "Others feel",
    "oWant": "Then others want",
}


def as_sentence(head: str, relation: str, tail: str) -> str:
    """A relation without a phrase of its own is spelt out: `LocatedNear` is "located near"."""
    if relation in _INFERENCES:
        text = f"{head.rstrip('.')}. {_INFERENCES[relation]} {tail}"
    else:
        phrase = _PHRASES.get(relation) or re.sub(r"(?<=.)(?=[A-Z])", " ", relation).lower()
        text = f"{head} {phrase} {tail}"
    return text[0].upper() + text[1:].rstrip(".") + "."
