"""Pairs of endings for a blind comparison, and the tally of their labels.

`python -m benchmarks.blind pairs ITEMS.csv` reads what `evaluate --items` saved, and prints the first system's
ending paired with each other system's and with the reference, in random order. `... tally ITEMS.csv LABELS` reads
one `NUMBER A|B|=` per line.
"""

import csv
import sys
from collections import defaultdict
from random import Random

from storyend.metrics.bootstrap import mean_scores


def shuffled_pairs(items_file):
    """Returns the first system's name, and for each pair its row, its two systems as (A, B), and the opponent."""
    with open(items_file, encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    system, *opponents = list(rows[0])[3:]
    rng = Random(0)
    pairs = []
    for opponent in (*opponents, "reference"):
        for row in rows:
            pairs.append((row, rng.sample([system, opponent], 2), opponent))
    return system, rng.sample(pairs, len(pairs))


def print_pairs(items_file):
    _, pairs = shuffled_pairs(items_file)
    for number, (row, (a, b), _) in enumerate(pairs, start=1):
        print(f"{number}. {row['story']}\n  A: {row[a]}\n  B: {row[b]}")


def print_tally(items_file, labels_file):
    system, pairs = shuffled_pairs(items_file)
    with open(labels_file, encoding="utf-8") as stream:
        labels = dict(line.split() for line in stream if line.strip() and not line.startswith("#"))

    points_against = defaultdict(list)
    for number, (_, order, opponent) in enumerate(pairs, start=1):
        label = labels[str(number)]
        if label == "=":
            points_against[opponent].append(0.5)
        else:
            winner = order["AB".index(label)]
            points_against[opponent].append(1.0 if winner == system else 0.0)

    for opponent, points in points_against.items():
        score = mean_scores("share", [points])[0]["share"]
        tally = f"won {points.count(1)}, tied {points.count(0.5)}, lost {points.count(0)}"
        print(f"{system} against {opponent}: {tally}; {score.value:.1f}% ({score.low:.1f} to {score.high:.1f})")


if __name__ == "__main__":
    if sys.argv[1] == "pairs":
        print_pairs(sys.argv[2])
    else:
        print_tally(sys.argv[2], sys.argv[3])
