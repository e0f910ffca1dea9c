"""Brings a word-level writer's use of each word nearer to people's, and rewrites its checkpoint.

    python -m recipes.calibrate_words CHECKPOINT STORIES [--rounds N]

Beam search uses a likely word far more often than its probability warrants. Each round ends STORIES, which the writer
must not have been trained on, and moves each word's output bias by the log-ratio of people's count to the writer's.
"""

import argparse
from itertools import chain
from pathlib import Path

import torch

import storyend
from storyend.models.writers.lexicon import is_name
from storyend.storage import checkpoint
from storyend.text.parser import BUNDLED_PARSER, load_parser
from storyend.text.spelling import STOPS
from storyend.text.vocabulary import SPECIALS, Vocabulary

BIAS = "network.output.bias"
_STEP = 0.5
_PRIOR = 0.01  # uses per ending, added to both counts, so that chance does not move a rare word
_LENGTH_STEP = 8  # the full stop's bias moves by this times the log-ratio of the lengths


def uses_per_ending(endings, vocabulary):
    words = chain(*load_parser(BUNDLED_PARSER).tokenise(endings))
    ids = vocabulary.encode(word.lower() if word.lower() in vocabulary and word != "I" else word for word in words)
    return torch.tensor(ids).bincount(minlength=len(vocabulary)) / len(endings)


def calibrate(folder, stories):
    vocabulary = Vocabulary(checkpoint.read_json(folder, checkpoint.VOCABULARY))
    endings = [written.endings[0].text for written in storyend.load_writer(folder).write_many(stories)]
    used = uses_per_ending(endings, vocabulary)
    wanted = uses_per_ending([story.ending for story in stories], vocabulary)

    shift = _STEP * ((wanted + _PRIOR) / (used + _PRIOR)).log()
    shift[[index for index, word in enumerate(vocabulary.words) if word in SPECIALS or is_name(word)]] = 0
    length_ratio = used.sum() / wanted.sum()
    shift[vocabulary.encode(STOPS)] = _LENGTH_STEP * length_ratio.log()

    weights, notes = checkpoint.read_tensors(folder / checkpoint.WEIGHTS)
    weights[BIAS] += shift
    checkpoint.write_tensors(folder / checkpoint.WEIGHTS, weights, notes)
    lowered = ", ".join(vocabulary.spell(shift.argsort()[:8].tolist()))
    print(f"the length ratio was {length_ratio:.2f}; lowered most: {lowered}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("stories")
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    stories = list(storyend.read_stories(arguments.stories))
    for _ in range(arguments.rounds):
        calibrate(arguments.checkpoint, stories)
