"""`python -m benchmarks.metric_votes union.jsonl [METRIC ...]`: how far each metric follows people's votes.

In that file a model went on from a first sentence, and seven people voted on whether its story was reasonable. So the
output here is four sentences rather than one, and its reference is the rest of the story that a person wrote.
The metrics that are named are added to the defaults.
"""

import json
import re
import sys

from benchmarks.votes import NAMES
from storyend.evaluation.added_metrics import requested_metrics
from storyend.metrics.agreement import spearman
from storyend.metrics.scoring import ending_items, score_systems
from storyend.metrics.table import METRICS
from storyend.sources.base import LoadOptions
from storyend.text.cleaning import close_up
from storyend.text.sentences import split_sentences


def as_written(text):
    """The file's stories are tokenised and in lower case, with their names masked."""
    named = re.sub(r"\[[A-Z]+\]", lambda mask: NAMES.get(mask[0], "Sam"), text)
    sentences = split_sentences(close_up(re.sub(r"\bi\b", "I", named)))
    return " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences)


def continuation(story, context):
    return as_written(" ".join(story.split()[len(context.split()) :]))


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as stream:
        rows = [json.loads(line) for line in stream]
    references = [continuation(row["reference"], row["context"]) for row in rows]
    outputs = [continuation(row["story"], row["context"]) for row in rows]
    contexts = [as_written(row["context"]) for row in rows]
    requested = requested_metrics(sys.argv[2:], ())
    metrics = METRICS | {request.key: request.load(LoadOptions()).metric for request in requested}
    (scores,) = score_systems(ending_items(contexts, [outputs], [[text] for text in references], "story"), metrics)
    for name, score in scores.items():
        if score.items:
            correlation = spearman(score.items, [row["score"] for row in rows])
            interval = f"{correlation.low:.2f} to {correlation.high:.2f}"
            print(f"{name}: {correlation.value:.2f} ({interval}) on {len(rows)} stories", flush=True)
