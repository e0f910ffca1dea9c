"""A blind reading of several systems' endings, beside the reference.

`python -m benchmarks.blind_reading sheet ITEMS.csv` reads what `evaluate --items` saved, and prints each story with
all its endings under letters, in random order. `... tally ITEMS.csv LABELS` reads one line for each story, such as
`7 B2 C1 A0`: the letters from best to worst, each with 0 (makes no sense), 1 (makes sense) or 2 (worth keeping
unchanged).
"""

import csv
import sys
from random import Random
from string import ascii_uppercase

from storyend.metrics.bootstrap import mean_scores


def shuffled(items_file):
    """The systems' names, and each row with the order in which its endings are shown."""
    with open(items_file, encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    systems = [*list(rows[0])[3:], "reference"]
    rng = Random(0)
    return systems, [(row, rng.sample(systems, len(systems))) for row in rows]


def print_sheet(items_file):
    _, rows = shuffled(items_file)
    for number, (row, order) in enumerate(rows, start=1):
        print(f"{number}. {row['story']}")
        for letter, system in zip(ascii_uppercase, order, strict=False):
            print(f"  {letter}: {row[system]}")


def print_tally(items_file, labels_file):
    systems, rows = shuffled(items_file)
    with open(labels_file, encoding="utf-8") as stream:
        lines = [line.split() for line in stream if line.strip() and not line.startswith("#")]
    labels = {int(number): marks for number, *marks in lines}

    grades = {system: [] for system in systems}
    places = {system: [] for system in systems}
    for number, (_, order) in enumerate(rows, start=1):
        for place, (letter, grade) in enumerate(labels[number]):
            system = order[ascii_uppercase.index(letter)]
            grades[system].append(int(grade))
            places[system].append(place)

    first = systems[0]
    for system in systems:
        print(system)
        print_share("makes sense", [grade >= 1 for grade in grades[system]])
        print_share("worth keeping", [grade == 2 for grade in grades[system]])
        if system != first:
            wins = [ours < theirs for ours, theirs in zip(places[first], places[system], strict=True)]
            print_share(f"{first} is preferred", wins)


def print_share(label, outcomes):
    score = mean_scores("share", [outcomes])[0]["share"]
    print(f"  {label}: {sum(outcomes)} of {len(outcomes)}, {score.value:.0f}% ({score.low:.0f} to {score.high:.0f})")


if __name__ == "__main__":
    if sys.argv[1] == "sheet":
        print_sheet(sys.argv[2])
    else:
        print_tally(sys.argv[2], sys.argv[3])
