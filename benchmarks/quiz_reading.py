"""A blind reading of a two-choice quiz, saved as `storyend quiz --output QUIZ.jsonl`.

`python -m benchmarks.quiz_reading stories` prints finished stories to make it of, as JSON Lines.
`python -m benchmarks.quiz_reading sheet QUIZ.jsonl` prints the items without their key. `... tally QUIZ.jsonl LABELS`
reads one line for each item, such as `7 B yes`: the ending that the reader takes for the right one, and whether the
other is on the topic and tempting.
"""

import json
import sys
from string import ascii_uppercase

import storyend
from benchmarks.blind_reading import print_share
from benchmarks.judge_quality import rows_of

TASK = """For each story, write one line, such as `7 B yes`: its number, the letter of its right ending, and yes or no.
Write ? for the letter if both endings fit equally. Write yes if the other ending is on the story's topic, and could
tempt a pupil who has not read with care.
"""


def print_stories():
    """Every fourth story of the judges' test pairs, with its right ending. Long stories make poor quiz items."""
    rows = [row for row in rows_of("test", "kinds") if row["kind"] != "long-contradiction"]
    for row in rows[::4]:
        print(json.dumps({"story": row["story"], "ending": row["right"]}))


def print_sheet(items):
    print(TASK)
    for number, item in enumerate(items, start=1):
        print(f"{number}. {item}")
        for letter, ending in zip(ascii_uppercase, item.candidates, strict=False):
            print(f"  {letter}: {ending}")


def print_tally(items, labels_file):
    with open(labels_file, encoding="utf-8") as stream:
        lines = [line.split() for line in stream if line.strip() and not line.startswith("#")]
    labels = {int(number): marks for number, *marks in lines}
    is_found, is_tempting = [], []
    for number, item in enumerate(items, start=1):
        letter, tempts = labels[number]
        is_found.append(letter == ascii_uppercase[item.label - 1])
        # A reader who missed the key has described the wrong one of the two endings.
        is_tempting.append(is_found[-1] and tempts == "yes")
    print_share("the key is found", is_found)
    print_share("the wrong ending is on the topic and tempting", is_tempting)


if __name__ == "__main__":
    if sys.argv[1] == "stories":
        print_stories()
    elif sys.argv[1] == "sheet":
        print_sheet(list(storyend.read_stories(sys.argv[2])))
    else:
        print_tally(list(storyend.read_stories(sys.argv[2])), sys.argv[3])
