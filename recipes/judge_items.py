"""Turns the files of `data/judges` into cloze items that `train` and `evaluate` read.

    python recipes/judge_items.py OUT.jsonl FILE... [--written-only]

Each item's `kind` says what is wrong with its wrong ending. The written pairs come with their twins. The kinds that
need no writing are made here by rule, one for each story.
"""

import argparse
import json
import lzma
import string
from random import Random

_SYMBOLS = ["!", "?", ".", "-", "*", "#", "0", "7", "12", ":)", "\N{THUMBS UP SIGN}"]
_KEYBOARD_ROWS = ["qwertyuiop", "asdfghjkl", "zxcvbnm"]


def copy(row, rng):
    return rng.choice(row["story"])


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
    """Each is a story, its right ending, its wrong ending and that one's kind."""
    yield row["story"], row["right"], row["wrong"], row["kind"]
    if "twin" in row:
        story = list(row["story"])
        story[row["sentence"] - 1] = row["twin"]
        yield story, row["wrong"], row["right"], row["kind"]


def rule_pairs(row, rng):
    kind = rng.choice(list(RULES))
    wrong = RULES[kind](row, rng)
    # A learner's sensible ending must beat nonsense too.
    right = row.get("language", row["right"])
    if wrong.casefold() != right.casefold():
        yield row["story"], right, wrong, kind


def cloze_item(story, right, wrong, kind, rng):
    label = rng.choice([1, 2])
    first, second = (right, wrong) if label == 1 else (wrong, right)
    return {"story": story, "ending1": first, "ending2": second, "label": label, "kind": kind}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out")
    parser.add_argument("files", nargs="+")
    parser.add_argument("--written-only", action="store_true", help="add no kinds by rule")
    arguments = parser.parse_args()

    rows = []
    for file in arguments.files:
        with lzma.open(file, "rt", encoding="utf-8") as stream:
            rows += map(json.loads, stream)
    rng = Random(0)
    with open(arguments.out, "w", encoding="utf-8") as out:
        for row in rows:
            pairs = list(written_pairs(row))
            if not arguments.written_only:
                pairs += rule_pairs(row, rng)
            for pair in pairs:
                print(json.dumps(cloze_item(*pair, rng), ensure_ascii=False), file=out)


if __name__ == "__main__":
    main()
