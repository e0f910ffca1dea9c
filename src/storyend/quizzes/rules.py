"""Wrong endings by rule. They are easier to spot than a chat model's, and no rule applies to every ending."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from random import Random

from storyend.quizzes.items import RULES, QuizEnding
from storyend.quizzes.people import names_in, renamed
from storyend.records import Story
from storyend.text.opposites import opposite
from storyend.text.words import words_of

# The words of a line exclude each other.
_DETAILS = [
    line.split()
    for line in """
two three four five six seven eight nine ten twelve
twenty thirty forty fifty sixty
red blue green yellow purple pink brown
Monday Tuesday Wednesday Thursday Friday Saturday Sunday
summer winter autumn
dog cat rabbit horse goat
puppy kitten hamster duckling
mother father aunt uncle
sister brother cousin
son daughter nephew niece
car bus train boat bike
cake pie soup bread pizza salad
guitar piano violin trumpet flute
football basketball baseball tennis hockey
beach forest desert mountain
""".strip().splitlines()
]
_IRREGULAR_PAST = (
    "ate became bought brought built came caught chose drank drove fell felt flew found gave got grew had heard kept "
    "knew learnt left let made met paid put ran rode said sang sat saw sent slept sold spent stood swam taught threw "
    "told took went woke won wore wrote"
)
_FIRST_PAST_VERB = re.compile(
    rf"\b(I|[Ww]e|[Ss]?[Hh]e|[Tt]hey|[A-Z][a-z]+) (?:finally )?(?=(?:[a-z]+ed|{_IRREGULAR_PAST.replace(' ', '|')})\b)"
)
_NOT_SUBJECTS = frozenset({"The", "An", "His", "Her", "My", "Our", "Their"})
_SOUNDS_LIKE_A_VOWEL = re.compile(r"(?!uni|us[eu]|eu|one\b)[aeiou]|hour|honest|honou?r|heir")
_OPPOSITES_TRIED = 4
_MOST_NAMES = 3
_MOST_BORROWED = 6
_SHORT_WORD = 3


def altered_endings(story: Story, key: str, rng: Random) -> Iterator[QuizEnding]:
    """The right ending `key` with one thing changed, the subtlest changes first."""
    for text in _other_details(story, key, rng):
        yield QuizEnding(text, "contradiction", RULES)
    for text in _other_people(story, key):
        yield QuizEnding(text, "wrong-person", RULES)
    reversals = [opposite(key, rng) for _ in range(_OPPOSITES_TRIED)]
    for text in filter(None, [*reversals, _denied(key)]):
        yield QuizEnding(_mended(text, key), "opposite", RULES)


def borrowed_endings(story: Story, key: str, others: Sequence[Story]) -> Iterator[QuizEnding]:
    """The endings of those `others` that share most words with this story, with this story's names."""
    story_words = {word for word in words_of(f"{story} {key}") if len(word) > _SHORT_WORD}

    def unlikeness(other: Story) -> tuple[int, int]:
        ending = other.ending or ""
        return -len(story_words.intersection(ending.lower().split())), abs(len(ending) - len(key))

    names = names_in(f"{story} {key}")
    different = (other for other in others if other.ending and other.sentences != story.sentences)
    for other in sorted(different, key=unlikeness)[:_MOST_BORROWED]:
        swaps = dict(zip(names_in(f"{other} {other.ending}"), names, strict=False))
        yield QuizEnding(renamed(other.ending or "", swaps), "off-topic", RULES)


def _other_details(story: Story, key: str, rng: Random) -> Iterator[str]:
    """Only a detail that the story states too can be contradicted."""
    story_words = set(re.findall(r"\w+", str(story)))
    key_words = re.findall(r"\w+", key)
    for word in dict.fromkeys(key_words):
        if word not in story_words:
            continue
        if word.isdecimal() and len(word) <= _SHORT_WORD:
            alternatives = [str(int(word) + step) for step in (2, 5, 10)]
        else:
            alternatives = [other for line in _DETAILS if word in line for other in line]
        unused = [other for other in alternatives if other not in story_words and other not in key_words]
        if unused:
            yield _mended(re.sub(rf"\b{word}\b", rng.choice(unused), key), key)


def _other_people(story: Story, key: str) -> Iterator[str]:
    names = [name for name in names_in(f"{story} {key}") if name in str(story)]
    for first, second in combinations(names[:_MOST_NAMES], 2):
        # "Ann and Bo" means the same either way round, and "Ann Lee" is one person.
        are_together = re.search(rf"{first} (?:and )?{second}|{second} (?:and )?{first}", f"{story} {key}")
        if not are_together:
            yield renamed(key, {first: second, second: first})


def _denied(key: str) -> str | None:
    match = _FIRST_PAST_VERB.search(key)
    if match is None or match[1] in _NOT_SUBJECTS or re.search(r"n't\b|\b(?:not|never|no)\b", key):
        return None
    return f"{key[: match.start()]}{match[1]} never {key[match.end() :]}"


def _mended(text: str, key: str) -> str:
    """`a` or `an` before each word that is new, and a capital letter after a full stop."""

    def with_article(match: re.Match[str]) -> str:
        if match[0] in key:
            return match[0]
        article = match[1] + ("n" if _SOUNDS_LIKE_A_VOWEL.match(match[2]) else "")
        return f"{article} {match[2]}"

    text = re.sub(r"\b([Aa])n? ([a-z]+)", with_article, text)
    return re.sub(r"[.!?] [a-z]+", lambda match: match[0] if match[0] in key else match[0].title(), text)
