"""Tells English from other languages and from keyboard gibberish, without a model.

A pupil's spelling mistakes must pass for English, so each test asks for evidence of something else.
"""

from __future__ import annotations

import json
import re
import unicodedata
from functools import cache
from itertools import groupby

from storyend.storage import checkpoint

_WORD = re.compile(r"[^\W\d_]+")
_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "qwertzuiop", "azertyuiop", "abcdefghijklmnopqrstuvwxyz")
_KEY_RUN = 4  # neighbouring keys
_UNSEEN_TRIGRAMS = 0.3  # of a word's letter trigrams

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
    foreign = [word for word in words if word in _FOREIGN_WORDS or not word.isascii()]
    english = [word for word in words if len(word) > 1 and word in english_words() and word not in _FOREIGN_WORDS]
    unknown = [word for word in words if word not in english_words()]
    if not unknown or 2 * len(english) >= len(words):
        return False
    return (len(set(foreign)) >= 2 and len(foreign) >= len(english)) or bool(foreign and not english and len(words) > 2)


def is_keyboard_noise(word: str) -> bool:
    """Whether a lower-case word is a run of neighbouring keys, or has letters in an order that English lacks."""
    if word in english_words() or not word.isascii():
        return False
    # "Nooooo" and "brrrr" are drawn out, not random.
    squeezed = "".join(letter for letter, _ in groupby(word))
    if squeezed != word and len(squeezed) > 1 and (len(squeezed) <= 3 or squeezed in english_words()):
        return False
    if _has_key_run(word):
        return True
    trigrams = _trigrams(word)
    unseen = sum(trigram not in _english_trigrams() for trigram in trigrams)
    return unseen >= _UNSEEN_TRIGRAMS * len(trigrams)


def _is_latin(letter: str) -> bool:
    return letter.isascii() or unicodedata.name(letter, "").startswith("LATIN")


def _has_key_run(word: str) -> bool:
    for start in range(len(word) - _KEY_RUN + 1):
        run = word[start : start + _KEY_RUN]
        if any(run in row or run[::-1] in row for row in _KEY_ROWS):
            return True
    return False


def _trigrams(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[start : start + 3] for start in range(len(word))]


@cache
def _english_trigrams() -> frozenset[str]:
    return frozenset(trigram for word in english_words() for trigram in _trigrams(word))
