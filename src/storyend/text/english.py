"""Tells English from other languages and from keyboard gibberish, without a model.

A pupil's spelling mistakes must pass for English, so each test asks for evidence of something else.
"""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from string import ascii_lowercase

from storyend.storage import checkpoint

_WORD = re.compile(r"[^\W\d_]+")
_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "qwertzuiop", "azertyuiop", "abcdefghijklmnopqrstuvwxyz")
_KEY_RUN = 4  # neighbouring keys
_NOISE_SHARE_OF_KEYS = 0.6  # of a word's letters, in such runs
_NOISE_SHARE_OF_TRIGRAMS = 0.4  # of a word's letter trigrams, which no English word has
_FEWEST_MADE_UP = 5  # words; fewer may be rare words or names
_MADE_UP_SHARE = 0.8
_LONGEST_WORD = 30
# Sounds that a story may end on.
_SOUND = re.compile(r"z{2,8}|h*m{2,8}|s+h+|[bgp]r{2,}|ps+t|pf+t|a+r*g*h+|o+h+|u+g+h+|e{2,}k|t+s+k")

# The commonest words of languages in the Latin alphabet, but for those that are also common in English.
_FOREIGN_WORDS = frozenset(
    """
    el la los las un una unos y en que por con para su sus mi se lo le del al es fue era pero muy yo ella todos estaba
    les des du de et il elle ils je nous vous est une dans avec pour sur pas qui au aux mon sa ses ont ai tout mais
    der das und ein eine einen ich er sie wir ist nicht mit zu auf dem den sich mein meine aber hatte waren sehr nach
    di che non per gli ha sono della nel mia mio suo sua alla molto poi lui lei si ci da
    os um uma eu ele ela com foi em na nao muito meu minha seu ao para mas ficou
    het een ik hij zij niet op zijn naar mijn maar ze ook heel
    och att jag han hon det som av og ikke jeg hun til var
    nie jest sie na ze ale jak byl po od moja jsem je sam su za
    ve bir bu ile ama sonra icin ben cok daha
    si cu pe din este fost az egy es hogy nem volt ja oli ei han se
    dan yang itu ini saya dia dengan untuk tidak mereka ke aku ang ng mga ay siya ako
    wa ya kwa yake sana katika
    """.split()
)


@cache
def english_words() -> frozenset[str]:
    """The 18,000 everyday words that the bundled NLI model knows."""
    words = json.loads((checkpoint.BUNDLED / "esim" / "vocabulary.json").read_bytes())
    return frozenset(word for word in words if word.isalpha())


def plain_words(text: str) -> list[str]:
    """The runs of letters, in lower case."""
    return _WORD.findall(text.lower())


def is_other_language(text: str) -> bool:
    """Whether most of `text` is in a language other than English. A foreign name or phrase in it is not enough."""
    letters = [character for character in text if character.isalpha()]
    if 2 * sum(not _is_latin(letter) for letter in letters) > len(letters):
        return True
    words = plain_words(text)
    foreign = {word for word in words if word in _FOREIGN_WORDS or not word.isascii()}
    others = [word for word in words if word not in foreign and len(word) > 1]
    english_count = sum(word in english_words() for word in others)
    if not foreign or len(words) < 3 or all(word in english_words() for word in words):
        return False
    if len(foreign) == 1:
        return english_count == 0 and not _are_mostly_misspelt(others)
    return english_count < len(foreign) or 4 * english_count <= len(words)


def is_gibberish(text: str, known: Iterable[str] = ()) -> bool:
    """Whether `text` is keyboard noise, or made-up words and little else. `known` are lower-case words to accept."""
    words = [word for word in plain_words(text) if len(word) > 1]
    own_words = set(known)
    unknown = [word for word in words if word not in english_words() and word not in own_words]
    if 2 * len(unknown) <= len(words) or is_other_language(text):
        return False
    noise_letters = sum(len(word) for word in unknown if _is_keyboard_noise(word))
    if 2 * noise_letters > sum(map(len, words)):
        return True
    is_all_unknown = len(unknown) >= _FEWEST_MADE_UP and len(unknown) >= _MADE_UP_SHARE * len(words)
    return is_all_unknown and not _are_mostly_misspelt(unknown)


def is_misspelling(typed: str, word: str) -> bool:
    """Whether `typed` is no English word, and one slip away from the English `word`. Both are in lower case."""
    if len(word) < 4 or abs(len(typed) - len(word)) > 1 or typed in english_words() or word not in english_words():
        return False
    return word in _one_slip_from(typed)


def _are_mostly_misspelt(words: Sequence[str]) -> bool:
    """By their letters, since almost any short word is one slip away from English."""
    misspelt = [word for word in words if not english_words().isdisjoint(_one_slip_from(word))]
    return 2 * sum(map(len, misspelt)) >= sum(map(len, words))


def _one_slip_from(word: str) -> Iterator[str]:
    """The word with a letter added, dropped, changed, or swapped with the next."""
    if len(word) > _LONGEST_WORD:
        return
    for place in range(len(word) + 1):
        before, after = word[:place], word[place:]
        yield before + after[1:]
        yield before + after[1:2] + after[:1] + after[2:]
        for letter in ascii_lowercase:
            yield before + letter + after
            yield before + letter + after[1:]


def _is_keyboard_noise(word: str) -> bool:
    """Whether a word is a run of neighbouring keys, or has letters in an order that English lacks."""
    if not word.isascii() or _SOUND.fullmatch(word):
        return False
    squeezed = "".join(letter for letter, _ in groupby(word))
    if len(squeezed) > 1 and squeezed in english_words():  # "nooooo"
        return False
    if _keys_in_runs(word) >= _NOISE_SHARE_OF_KEYS * len(word):
        return True
    unseen = sum(trigram not in _english_trigrams() for trigram in _trigrams(word))
    return len(word) > 3 and unseen >= _NOISE_SHARE_OF_TRIGRAMS * len(word)


def _is_latin(letter: str) -> bool:
    return letter.isascii() or unicodedata.name(letter, "").startswith("LATIN")


def _keys_in_runs(word: str) -> int:
    places: set[int] = set()
    for start in range(len(word) - _KEY_RUN + 1):
        run = word[start : start + _KEY_RUN]
        if any(run in row or run[::-1] in row for row in _KEY_ROWS):
            places.update(range(start, start + _KEY_RUN))
    return len(places)


def _trigrams(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[start : start + 3] for start in range(len(word))]


@cache
def _english_trigrams() -> frozenset[str]:
    return frozenset(trigram for word in english_words() for trigram in _trigrams(word))
