"""`python -m benchmarks.votes union.jsonl JUDGE ...`: how well each judge's score agrees with human ratings.

The votes are on whole stories. A judge scores the last sentence as the ending of the rest.
"""

import json
import re
import sys

import storyend
from storyend.metrics.agreement import spearman
from storyend.text.cleaning import close_up
from storyend.text.sentences import split_sentences

NAMES = {"[MALE]": "Tom", "[FEMALE]": "Ann", "[NEUTRAL]": "Sam"}


def as_item(text):
    """The file's stories are in lower case, with their names masked, and no judge was trained on such text."""
    named = re.sub(r"\bi\b", "I", re.sub(r"\[[A-Z]+\]", lambda mask: NAMES.get(mask[0], "Sam"), text))
    *story, ending = (sentence[0].upper() + sentence[1:] for sentence in split_sentences(close_up(named)))
    return story, [ending]


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as stream:
        rows = [json.loads(line) for line in stream]
    for name in sys.argv[2:]:
        choices = storyend.load_judge(name).choose_many(as_item(row["story"]) for row in rows)
        correlation = spearman([choice.best.score for choice in choices], [row["score"] for row in rows])
        interval = f"{correlation.low:.2f} to {correlation.high:.2f}"
        print(f"{name}: {correlation.value:.2f} ({interval}) on {len(rows)} stories", flush=True)
