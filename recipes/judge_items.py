"""Turns the files of `data/judges` into cloze items that `train` and `evaluate` read.

    python recipes/judge_items.py OUT.jsonl FILE... [--written-only]

Each item's `kind` says what is wrong with its wrong ending, `sentence` which sentence shows it, and `language` whether
its right ending is in faulty English. The written pairs come with their twins. Unless `--written-only` is given,
further pairs are made by rule, some endings are typed as a pupil might, and the items are shuffled.
"""

import argparse
import json
import lzma
import re
import string
from random import Random
from typing import NamedTuple

_SYMBOLS = ["!", "?", ".", "-", "*", "#", "0", "7", "12", ":)", "\N{THUMBS UP SIGN}"]
_KEYBOARD_ROWS = ["qwertyuiop", "asdfghjkl", "zxcvbnm"]
_RULE_SHARE = 0.15  # of the stories, which get a wrong ending by rule
_CARELESS_SHARE = 0.12  # of the endings, which lose their capitals or their full stop
_FAULTY_SHARE = 0.05  # of the endings, which get a learner's errors by rule
_LEARNERS_ERRORS = [
    (r"\b(?:the|a|an) ", ""),
    (r"\bwas\b", "were"),
    (r"\b(?:had|has)\b", "have"),
    (r"(?<=\w{3})ed\b", ""),
    (r"\bto (?=\w)", "for "),
    (r"(\w)\1", r"\1"),
    (r"(?<=\w)(?:ea|ie)(?=\w)", "ee"),
    (r"ght\b", "te"),
]


class Pair(NamedTuple):
    story: list[str]
    right: str
    wrong: str
    kind: str
    sentence: int | None = None
    language: bool = False


def copy(row, rng):
    """One sentence of the story, or sometimes two in a row."""
    start = rng.randrange(len(row["story"]))
    return " ".join(row["story"][start : start + rng.choice([1, 1, 1, 2])])


def word_salad(row, rng):
    """The right ending's words out of order, or words drawn from the story."""
    words = [word.strip('.,!?"') for word in row["right"].split()]
    pool = words if rng.random() < 0.5 else [word.strip('.,!?"') for word in " ".join(row["story"]).split()]
    return as_sentence(rng.sample(pool, min(len(words), len(pool))))


def gibberish(row, rng):
    letters = rng.choice([string.ascii_lowercase, *_KEYBOARD_ROWS])
    count = rng.randint(1, len(row["right"].split()))
    words = ["".join(rng.choices(letters, k=rng.randint(2, 9))) for _ in range(count)]
    return as_sentence(words) if rng.random() < 0.7 else " ".join(words)


def no_words(row, rng):
    return "".join(rng.choices(rng.sample(_SYMBOLS, rng.randint(1, 3)), k=rng.randint(1, 8)))


RULES = {"copy": copy, "word-salad": word_salad, "gibberish": gibberish, "no-words": no_words}


def as_sentence(words):
    text = " ".join(words)
    return text[:1].upper() + text[1:] + "."


def written_pairs(row):
    pair = Pair(row["story"], row["right"], row["wrong"], row["kind"], row.get("sentence"))
    yield pair
    if "twin" in row:
        story = list(row["story"])
        story[row["sentence"] - 1] = row["twin"]
        yield pair._replace(story=story, right=pair.wrong, wrong=pair.right)


def rule_pair(row, rng):
    kind = rng.choices(list(RULES), weights=[3, 4, 2, 1])[0]
    wrong = RULES[kind](row, rng)
    copied = [number for number, sentence in enumerate(row["story"], start=1) if wrong.startswith(sentence)]
    return Pair(row["story"], row["right"], wrong, kind, copied[0] if copied else None)


def training_pairs(row, rng):
    pairs = list(written_pairs(row))
    if rng.random() < _RULE_SHARE:
        pairs.append(rule_pair(row, rng))
    for pair in pairs:
        yield as_pupils_type(perhaps_by_a_learner(pair, row, rng), rng)


def perhaps_by_a_learner(pair, row, rng):
    """A learner's sensible ending must beat a fluent wrong one. Under the twin it is itself the wrong one."""
    if "language" not in row or rng.random() >= 0.7:
        return pair
    if pair.right == row["right"]:
        return pair._replace(right=row["language"], language=True)
    return pair._replace(wrong=row["language"])


def as_pupils_type(pair, rng):
    """Either ending may be careless or faulty, so that neither is a sign of being wrong."""
    if rng.random() < _FAULTY_SHARE and (faulty := with_errors(pair.right, rng)):
        pair = pair._replace(right=faulty, language=True)
    if rng.random() < 2 * _FAULTY_SHARE and (faulty := with_errors(pair.wrong, rng)):
        pair = pair._replace(wrong=faulty)
    return pair._replace(right=perhaps_careless(pair.right, rng), wrong=perhaps_careless(pair.wrong, rng))


def with_errors(text, rng):
    """`text` with three errors, or `None` if fewer than three rules apply."""
    applicable = [rule for rule in _LEARNERS_ERRORS if re.search(rule[0], text)]
    if len(applicable) < 3:
        return None
    for pattern, replacement in rng.sample(applicable, 3):
        text = re.sub(pattern, replacement, text, count=1)
    return text


def perhaps_careless(text, rng):
    if rng.random() >= _CARELESS_SHARE:
        return text
    bare = text.rstrip(".") or text
    return rng.choice([bare, bare.lower(), text.lower(), bare + "!"])


def write_items(pairs, file, rng):
    with open(file, "w", encoding="utf-8") as out:
        for pair in pairs:
            if pair.right.casefold() == pair.wrong.casefold():
                continue
            label = rng.choice([1, 2])
            first, second = (pair.right, pair.wrong) if label == 1 else (pair.wrong, pair.right)
            item = {"story": pair.story, "ending1": first, "ending2": second, "label": label}
            item |= {"kind": pair.kind, "sentence": pair.sentence, "language": pair.language}
            print(json.dumps(item, ensure_ascii=False), file=out)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out")
    parser.add_argument("files", nargs="+")
    parser.add_argument("--written-only", action="store_true", help="only the written pairs, as they are")
    arguments = parser.parse_args()

    rows = []
    for file in arguments.files:
        with lzma.open(file, "rt", encoding="utf-8") as stream:
            rows += map(json.loads, stream)
    rng = Random(0)
    pairs = []
    for row in rows:
        pairs += written_pairs(row) if arguments.written_only else training_pairs(row, rng)
    if not arguments.written_only:
        rng.shuffle(pairs)
    write_items(pairs, arguments.out, rng)


if __name__ == "__main__":
    main()
