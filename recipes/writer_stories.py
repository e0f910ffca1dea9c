"""Makes training stories for the bundled `mgcn-dp`, as JSON Lines with `story` and `ending`.

    python -m recipes.writer_stories OUT.jsonl [--middles STORIES] [--written FILE...] [--endings STORIES TSV...]

`--middles` cuts each story after its second sentence and each later one, with the next sentence as the ending.
`--written` takes files of `data/storyteller`, `data/judges` and `data/writer`.
`--endings` gives the stories that each TSV file names by hash the ending in that file's last column.
"""

import argparse
import json
import lzma

import storyend
from recipes.rocstories_items import listed_rows
from storyend.text.sentences import split_sentences

_STORY_SENTENCES = 8  # a longer story costs much more to train on, and teaches this writer little
_ENDING_WORDS = 25


def middles(file):
    for story in storyend.read_stories(file):
        for cut in range(2, len(story.sentences)):
            yield story.sentences[:cut], story.sentences[cut]


def written(file):
    """The writer writes one sentence, without quotation marks. An ending's earlier sentences join the story."""
    with lzma.open(file, "rt", encoding="utf-8") as stream:
        for item in map(json.loads, stream):
            story = split_sentences(item["story"]) if isinstance(item["story"], str) else item["story"]
            *sentences, ending = [*story, *split_sentences(item.get("ending") or item["right"])]
            if '"' not in ending and len(ending.split()) <= _ENDING_WORDS:
                yield sentences[-_STORY_SENTENCES:], ending


def listed_endings(stories_file, *files):
    stories = list(storyend.read_stories(stories_file))
    for file in files:
        for story, row in listed_rows(stories, file):
            *_, ending = row.values()
            yield story.sentences, ending


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out")
    parser.add_argument("--middles")
    parser.add_argument("--written", nargs="+", default=[])
    parser.add_argument("--endings", nargs="+")
    arguments = parser.parse_args()

    stories = list(middles(arguments.middles)) if arguments.middles else []
    for file in arguments.written:
        stories += written(file)
    if arguments.endings:
        stories += listed_endings(*arguments.endings)
    with open(arguments.out, "w", encoding="utf-8") as stream:
        for sentences, ending in stories:
            print(json.dumps({"story": sentences, "ending": ending}), file=stream)


if __name__ == "__main__":
    main()
