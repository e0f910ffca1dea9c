"""Makes cloze items from ROCStories, with the keys of `judge_items.py`, in random order.

    python -m recipes.rocstories_items OUT.jsonl STORIES [TSV...] [--by-rule N]

A TSV file's columns are a story's hash, a wrong ending, and perhaps `kind`, or a `right ending` to use in place of the
story's own. `--by-rule` gives N more stories a wrong ending that needs no writing: another story's, a copy, word
salad, gibberish or no words.
"""

import argparse
import csv
import lzma
from random import Random

import storyend
from recipes.judge_items import Pair, as_pupils_type, rule_pair, write_items
from storyend.text.stories import record_key

_OFF_TOPIC_SHARE = 0.35


def listed_rows(stories, file):
    """Each row of a TSV file, by its columns' names, with the story that it names."""
    by_key = {record_key(story).hex(): story for story in stories}
    with (lzma.open if file.endswith(".xz") else open)(file, "rt", encoding="utf-8", newline="") as stream:
        header, *lines = csv.reader(stream, delimiter="\t", quoting=csv.QUOTE_NONE)
    names = [name.split(" (")[0] for name in header]  # without the note on who wrote the column
    for line in lines:
        row = dict(zip(names, line, strict=True))
        yield by_key[row["story"]], row


def listed_pairs(stories, file):
    for story, row in listed_rows(stories, file):
        right = row.get("right ending", story.ending)
        yield Pair(list(story.sentences), right, row["wrong ending"], row.get("kind", "contradicts"))


def pairs_by_rule(stories, count, rng):
    for story in rng.sample(stories, count):
        if rng.random() < _OFF_TOPIC_SHARE:
            yield Pair(list(story.sentences), story.ending, rng.choice(stories).ending, "off-topic")
        else:
            yield rule_pair({"story": list(story.sentences), "right": story.ending}, rng)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out")
    parser.add_argument("stories")
    parser.add_argument("files", nargs="*")
    parser.add_argument("--by-rule", type=int, default=0)
    arguments = parser.parse_args()

    stories = list(storyend.read_stories(arguments.stories))
    rng = Random(0)
    pairs = list(pairs_by_rule(stories, arguments.by_rule, rng))
    for file in arguments.files:
        pairs += listed_pairs(stories, file)
    rng.shuffle(pairs)
    write_items([as_pupils_type(pair, rng) for pair in pairs], arguments.out, rng)


if __name__ == "__main__":
    main()
