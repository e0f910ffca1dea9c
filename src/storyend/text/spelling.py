"""Letter case on the way into a writer, and on the way out.

A writer's words keep a capital only where it belongs to the word (`Mara`, `I`, `Friday`), not to its
place in the sentence. So a name can be told from a noun, and copied as the story spells it.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence

from storyend.records import Tree
from storyend.text.cleaning import clean, close_up
from storyend.text.sentences import TITLES

STOPS = (".", "!", "?")

# Capitalised words that an ending may bring in, since they name no one.
COMMON_CAPITALS = frozenset(
    """I Monday Tuesday Wednesday Thursday Friday Saturday Sunday January February March July
    September October November December Christmas Halloween Thanksgiving Easter TV DVD ER GPS ATM
    CPR PM AM OK A B C D F Internet""".split()
)
_BEFORE_CAPITAL = frozenset([*STOPS, '"', "'", "(", ":", "..."])
_NO_NAMES = frozenset(
    """he she it we they you his her its my our their the an one this that there then so but and when after before as at
    in on now today yesterday last all finally eventually suddenly however luckily unfortunately while""".split()
)
_RARE_SPELLING = 20  # "tom" is a slip for "Tom" when that is so many times commoner


def _opens(words: Sequence[str], index: int) -> bool:
    return index == 0 or words[index - 1] in _BEFORE_CAPITAL


def inner_words(words: Sequence[str]) -> list[str]:
    """The words whose case does not come from their place."""
    return [word for index, word in enumerate(words) if not _opens(words, index)]


def usual_spellings(sentences: Iterable[Sequence[str]]) -> set[str]:
    counts = Counter(word for words in sentences for word in inner_words(words))
    return {
        word
        for word, count in counts.items()
        if count * _RARE_SPELLING > max(counts[word.capitalize()], counts[word.upper()], counts[word.lower()])
    }


def calm(sentence: str) -> str:
    """A sentence typed in capitals, in lower case."""
    return sentence.capitalize() if sentence.isupper() and " " in sentence else sentence


def story_forms(trees: Sequence[Tree], known: Container[str]) -> list[list[str]]:
    """Each sentence's words in their own case. `known` holds the usual spellings."""
    names = {word for tree in trees for word in inner_words(tree.words) if word[0].isupper()}
    counts = Counter(word for tree in trees for word in tree.words)
    for tree in trees:
        for word, tag, relation in zip(tree.words, tree.tags, tree.relations, strict=True):
            proper = tag == "PROPN"
            if word.lower() in known:
                if proper and (word in known or (counts[word] > 1 and word.lower() not in counts)):
                    names.add(word)
            elif proper or word in known or relation in ("nsubj", "nmod:poss", "poss"):
                names.add(word)
    return [ending_forms(tree.words, names, known) for tree in trees]


def ending_forms(words: Sequence[str], names: Container[str], known: Container[str]) -> list[str]:
    """`names` holds the words that keep their capital even where they open a sentence."""
    forms = []
    for index, word in enumerate(words):
        lower = word.lower()
        if _opens(words, index) and word not in names and (word not in known or lower in known):
            word = lower if word.istitle() else word  # noqa: PLW2901
        if word == lower and word not in known and word.capitalize() in known:
            word = word.capitalize()  # noqa: PLW2901
        forms.append(word)
    return forms


def one_sentence(words: Sequence[str]) -> list[str]:
    """An ending as a writer learns it: no quotation marks, and a stop as its last token."""
    kept = [word for word in words if word != '"']
    while kept and not any(map(str.isalnum, kept[-1])) and kept[-1] not in (*STOPS, "%", "+"):
        kept.pop()
    return kept if kept and kept[-1] in STOPS else [*kept, "."]


def whole_names(ending: Sequence[str], story: Sequence[str]) -> list[str]:
    """Gives a title its name, and half a hyphenated name its other half. A writer takes either for a whole name."""
    rests: dict[str, Sequence[str]] = {}
    for index, word in enumerate(story):
        if word not in ending:
            continue
        end = index + 1
        if word.lower().rstrip(".") in TITLES and (word.endswith(".") or word.istitle()):
            end += 1 + (list(story[end : end + 1]) == ["."])
        while word.istitle() and list(story[end : end + 1]) == ["-"] and "".join(story[end + 1 : end + 2]).istitle():
            end += 2
        rest = story[index + 1 : end]
        if rest and rest[-1][0].isalpha() and (rest[-1].istitle() or not word.istitle()):
            rests.setdefault(word, rest)
    words: list[str] = []
    for word, following in zip(ending, [*ending[1:], ""], strict=True):
        rest = rests.get(word, ())
        named = following.istitle() or (following in rest and following != ".")
        words += [word] if named else [word, *rest]
    return words


def as_typed(words: Sequence[str]) -> str:
    """Tokens as a person would type them."""
    text = close_up(" ".join(words))
    text = re.sub(r" ([-/]) ", r"\1", text)
    text = re.sub(r"(?<=s) '(?=[ .,!?])|(?<=\w) \+", lambda match: match[0][1:], text)
    text = re.sub(r"\b(can|gon|got) (not|na|ta)\b", _rejoin, text)
    text = re.sub(r"\b(\w+) nt\b", r"\1n't", text)
    text = re.sub(r"\ba (?=[aeio][a-z])(?!one|once|eu|and\b|or\b|on\b|in\b)", "an ", text)
    text = re.sub(r"\ban (?=[b-df-gj-np-tv-wyz][a-z])", "a ", text)
    text = re.sub(r"\.+\.$", ".", text)
    first = text.split(" ", 1)[0]
    return text if first != first.lower() else text[:1].upper() + text[1:]


def as_shown(ending: str, story: str) -> str:
    """Any system's ending, spaced and capitalised as a person's, so that its form does not give the system away."""
    text = close_up(clean(ending))
    if text.islower():
        names = {
            word.lower(): word
            for word in re.findall(r"\b[A-Z]\w+", story)
            if not re.search(rf"\b{word.lower()}\b", story)
        }
        names = {low: word for low, word in names.items() if low not in _NO_NAMES} | {"i": "I"}
        text = re.sub(r"\w+", lambda match: names.get(match[0], match[0]), text)
    return text[:1].upper() + text[1:]


def _rejoin(match: re.Match[str]) -> str:
    word = match[1] + match[2]
    return word if word in ("cannot", "gonna", "gotta") else match[0]
