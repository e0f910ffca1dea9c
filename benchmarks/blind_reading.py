"""A blind reading of several systems' endings, beside the reference.

    python -m benchmarks.blind_reading write STORIES ENDINGS.jsonl --model NAME [--judge NAME] [--first N]
    python -m benchmarks.blind_reading sheet STORIES ENDINGS.jsonl...
    python -m benchmarks.blind_reading tally STORIES ENDINGS.jsonl... --labels LABELS

`write` ends each story, under its own `instruction` if it has one, and goes on where ENDINGS stops. `sheet` prints
the reader's instructions, and each story with all its endings in random order. A system is named after its file.
"""

import argparse
import json
from itertools import islice
from pathlib import Path
from random import Random
from string import ascii_uppercase

import storyend
from storyend.metrics.bootstrap import mean_scores

INSTRUCTIONS = """\
Each story below lacks its ending, and is followed by several endings in random order. Grade each ending:
  0  it makes no sense: it contradicts the story, mixes up its people, is incoherent, or is no ending at all
  1  it makes sense, but the author would want to change it
  2  it is worth keeping unchanged: it closes the story, in the story's voice
Where a story has a question, add + after the grade if the answer for that ending is yes.
Write one line for each story: its number, then the endings from best to worst with no ties, such as: 7 B2+ C1 A0
"""
_LONG_STORY = 200  # words


def write_endings(stories, file, model, **options):
    done = len(read_endings(file)) if file.exists() else 0
    writer = storyend.load_writer(model)
    with file.open("a", encoding="utf-8") as stream:
        for story in stories[done:]:
            [written] = writer.write_many([story], instruction=story.cells.get("instruction"), **options)
            text = written.endings[0].text if written.endings else "(no ending)"
            print(json.dumps(text, ensure_ascii=False), file=stream, flush=True)


def read_endings(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def shuffled(stories, files):
    """Each story that all the systems ended, with its (system, ending) pairs in the order in which they are shown."""
    endings = {file.stem: read_endings(file) for file in files}
    endings["reference"] = [story.ending for story in stories]
    rng = Random(0)
    for story, *texts in zip(stories, *endings.values(), strict=False):
        yield story, rng.sample(list(zip(endings, texts, strict=True)), len(texts))


def question(story):
    if instruction := story.cells.get("instruction"):
        return f'Does the ending follow the instruction "{instruction}"?'
    if "Unsuitable:" in story.cells.get("check", ""):
        return f"Is the ending suitable for young children? {story.cells['check']}"
    if len(str(story).split()) >= _LONG_STORY:
        return "Does the ending answer what the story was building to, and contradict nothing?"
    return None


def print_sheet(stories, files):
    print(INSTRUCTIONS)
    for number, (story, shown) in enumerate(shuffled(stories, files), start=1):
        print(f"{number}. {story}")
        if question(story):
            print(f"  Question: {question(story)}")
        for letter, (_, ending) in zip(ascii_uppercase, shown, strict=False):
            print(f"  {letter}: {' '.join(ending.split())}")


def print_tally(stories, files, labels_file):
    lines = [line.split() for line in labels_file.read_text(encoding="utf-8").splitlines()]
    labels = {int(line[0]): line[1:] for line in lines if line and line[0] != "#"}
    systems = [*(file.stem for file in files), "reference"]
    marks = {system: [] for system in systems}
    places = {system: [] for system in systems}
    for number, (_, shown) in enumerate(shuffled(stories, files), start=1):
        for place, label in enumerate(labels[number]):
            system, _ = shown[ascii_uppercase.index(label[0])]
            marks[system].append(label[1:])
            places[system].append(place)

    first = systems[0]
    for system in systems:
        print(system)
        print_share("makes sense", [mark[0] != "0" for mark in marks[system]])
        print_share("worth keeping", [mark[0] == "2" for mark in marks[system]])
        if any(map(question, stories)):
            print_share("the answer is yes", [mark.endswith("+") for mark in marks[system]])
        if system != first:
            wins = [ours < theirs for ours, theirs in zip(places[first], places[system], strict=True)]
            print_share(f"{first} is preferred", wins)


def print_share(label, outcomes):
    score = mean_scores("share", [outcomes])[0]["share"]
    print(f"  {label}: {sum(outcomes)} of {len(outcomes)}, {score.value:.0f}% ({score.low:.0f} to {score.high:.0f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["write", "sheet", "tally"])
    parser.add_argument("stories")
    parser.add_argument("endings", nargs="+", type=Path)
    parser.add_argument("--model", default="storyteller")
    parser.add_argument("--judge", help="picks among four candidates")
    parser.add_argument("--for-children", action="store_true")
    parser.add_argument("--first", type=int, help="use only the first N stories")
    parser.add_argument("--labels", type=Path)
    arguments = parser.parse_args()

    stories = list(islice(storyend.read_stories(arguments.stories), arguments.first))
    if arguments.step == "write":
        reranking = {"judge": arguments.judge, "candidates": 4} if arguments.judge else {}
        write_endings(stories, arguments.endings[0], arguments.model, for_children=arguments.for_children, **reranking)
    elif arguments.step == "sheet":
        print_sheet(stories, arguments.endings)
    else:
        print_tally(stories, arguments.endings, arguments.labels)


if __name__ == "__main__":
    main()
