"""Small data and settings, written for the tests."""

import csv
import json
from itertools import product
from pathlib import Path

import pytest

from storyend.protocols import Diagnosis
from storyend.records import Pair, Story

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the corpora are not beside the checkout")

MARA = "Mara baked bread for the fair. She forgot to set the timer. Smoke filled the kitchen. The loaf came out black."
ROC_HEADER = ["storyid", "storytitle", *(f"sentence{k}" for k in range(1, 6))]

TINY_WRITER = {"width": 16, "graph_layers": 2, "decoder_layers": 1, "heads": 2, "head_width": 6, "feed_forward": 32}
_LSTM = {"width": 16, "hidden": 24}
_ATTENTION = {"width": 16, "layers": 2, "heads": 2, "head_width": 6, "feed_forward": 32}
TINY_BASELINES = {
    "seq2seq": _LSTM,
    "plan-write": _LSTM,
    "ie-msa": _LSTM,
    "transformer": _ATTENTION,
    "t-cvae": _ATTENTION | {"latent": 4},
    "gcn": TINY_WRITER,
}
TINY_ESIM = {"width": 8, "word_width": 12}
TINY_LOGIC = {"width": 6, "tracker_width": 4, "score_width": 8}

PEOPLE = [("Ann", "She"), ("Bo", "He"), ("Cy", "He"), ("Di", "She")]
THINGS = ["kite", "boat", "lamp", "drum", "sled", "clock"]


def roc_rows():
    rows = []
    for number, ((name, pronoun), thing, works) in enumerate(product(PEOPLE, THINGS, (True, False))):
        plot = [
            f"{name} built a {thing}.",
            f"{pronoun} painted it {'red, white and blue' if number % 3 else 'green'}.",
            f"{name} tried the {thing} outside.",
            f"The {thing} {'worked well' if works else 'fell apart at once'}.",
        ]
        rows.append([f"s{number}", thing, *plot, f"{name} was {'happy' if works else 'sad'} about the {thing}."])
    return rows


def stories():
    """Of one to four sentences."""
    return [Story(tuple(row[2 + k % 4 : 6]), row[0], row[6]) for k, row in enumerate(roc_rows())]


def cloze_items():
    items = []
    for k, story in enumerate(stories()):
        happy = "happy" in story.ending
        wrong = story.ending.replace(*(("happy", "sad") if happy else ("sad", "happy")))
        endings, label = ((story.ending, wrong), 1) if k % 3 else ((wrong, story.ending), 2)
        items.append(Story(story.sentences, story.id, candidates=endings, label=label))
    return items


def pairs():
    hypotheses = {
        "entailment": "There is a {}.",
        "neutral": "The {} made us happy.",
        "contradiction": "No {}: how sad.",
    }
    return [
        Pair(
            f"{name} built a {'big ' * (len(thing) - 3)}{thing} that {'worked' if len(name) > 2 else 'fell'}.",
            hypothesis.format(thing),
            label,
        )
        for (name, _), thing, (label, hypothesis) in product(PEOPLE, THINGS, hypotheses.items())
    ]


SOUND, FAULTY, CONTRADICTING, OFF_TOPIC = (
    "She had to start again.",
    "she must bake new bred agen",
    "The timer rang just in time.",
    "Bo bought a boat.",
)
_NO_FAULTS = dict.fromkeys(("contradicts", "off-topic", "repeats", "nonsense", "language"), 0.0)
DIAGNOSES = {
    SOUND: Diagnosis(0.9, _NO_FAULTS | {"contradicts": 0.1, "language": 0.2}, 1),
    FAULTY: Diagnosis(0.6, _NO_FAULTS | {"nonsense": 0.4, "language": 0.45}, 1),
    CONTRADICTING: Diagnosis(0.2, _NO_FAULTS | {"contradicts": 0.7, "repeats": 0.1}, 2),
    OFF_TOPIC: Diagnosis(0.1, _NO_FAULTS | {"contradicts": 0.3, "off-topic": 0.6}, 4),
}


class Diagnoser:
    """Knows four endings of `MARA`, and is fooled by any other."""

    def diagnose(self, stories):
        fooled = Diagnosis(0.99, _NO_FAULTS, 1)
        return [[DIAGNOSES.get(ending, fooled) for ending in story.candidates] for story in stories]

    def score(self, stories):
        return [[diagnosis.fit for diagnosis in diagnoses] for diagnoses in self.diagnose(stories)]


def write_csv(path, rows, **dialect):
    with open(path, "w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, **dialect).writerows(rows)
    return path


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def write_jsonl(path, objects):
    path.write_text("".join(json.dumps(item) + "\n" for item in objects), encoding="utf-8")
    return path


def flags(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={json.dumps(value)}")]


def conllu(sentences):
    """sentences: each a list of (word, tag, head from 1, relation)."""
    return "".join(
        "".join(f"{k}\t{w}\t_\t{t}\t_\t_\t{h}\t{r}\t_\t_\n" for k, (w, t, h, r) in enumerate(words, start=1)) + "\n"
        for words in sentences
    )


def treebank():
    return conllu(
        [
            (name, "PROPN", 2, "nsubj"),
            ("built", "VERB", 0, "root"),
            (article, "DET", 4, "det"),
            (thing, "NOUN", 2, "obj"),
            (".", "PUNCT", 2, "punct"),
        ]
        for (name, _), article, thing in product(PEOPLE, ("a", "the"), THINGS)
    )
