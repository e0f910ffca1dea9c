"""`python -m benchmarks.checks FILE ...`: how many endings of each kind the model-free checks flag.

The files are JSON Lines with the keys that data/README.md describes. Each false alarm is printed too.
"""

import json
import lzma
import sys
from collections import Counter

from storyend.findings import check_ending
from storyend.text.english import is_other_language
from storyend.text.stories import as_story

SOUND = ("right", "language", "sound", "written")


def endings_of(row):
    """Each ending of a row, with its kind."""
    if "ending" in row:
        yield ("written" if isinstance(row["story"], str) else row["kind"]), row["ending"]
    for key, kind in (("right", "right"), ("language", "language"), ("wrong", row["kind"])):
        if row.get(key):
            yield kind, row[key]


if __name__ == "__main__":
    totals, flagged = Counter(), Counter()
    for name in sys.argv[1:]:
        with lzma.open(name, "rt", encoding="utf-8") as stream:
            for row in map(json.loads, stream):
                story = as_story(row["story"])
                for kind, ending in endings_of(row):
                    is_flagged = bool(check_ending(story, ending)) or is_other_language(ending)
                    totals[kind] += 1
                    flagged[kind] += is_flagged
                    if is_flagged and kind in SOUND:
                        print(f"false alarm: {ending}")
    for kind, total in totals.most_common():
        print(f"{kind}: {flagged[kind]} of {total}")
