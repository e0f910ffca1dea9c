"""Pairs of endings for a blind comparison, and the tally of their labels.

`python -m benchmarks.blind pairs ITEMS.csv` reads what `evaluate --items` saved, and prints the first system's
ending against each other's and against the reference, in random order. `... tally ITEMS.csv LABELS` reads one
`NUMBER A|B|=` a line.
"""

import csv
import sys
from collections import Counter
from random import Random

from storyend.metrics.bootstrap import mean_scores


def pairs(file):
    with open(file, encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    own, *others = list(rows[0])[3:]
    chance = Random(0)
    found = [(row, chance.sample([own, other], 2), other) for other in (*others, "reference") for row in rows]
    return own, chance.sample(found, len(found))


if __name__ == "__main__":
    own, found = pairs(sys.argv[2])
    if sys.argv[1] == "pairs":
        for number, (row, (a, b), _) in enumerate(found, start=1):
            print(f"{number}. {row['story']}\n  A: {row[a]}\n  B: {row[b]}")
    else:
        with open(sys.argv[3], encoding="utf-8") as stream:
            labels = dict(line.split() for line in stream if line.strip() and not line.startswith("#"))
        credits = {}
        for number, (_, order, other) in enumerate(found, start=1):
            label = labels[str(number)]
            credits.setdefault(other, []).append(0.5 if label == "=" else float(order["AB".index(label)] == own))
        for other, earned in credits.items():
            score, counts = mean_scores("share", [earned])[0]["share"], Counter(earned)
            tally = f"won {counts[1]}, tied {counts[0.5]}, lost {counts[0]}"
            print(f"{own} against {other}: {tally}; {score.value:.1f}% ({score.low:.1f} to {score.high:.1f})")
