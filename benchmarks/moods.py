"""`python -m benchmarks.moods validation.csv WRITER ...`: how often a classifier agrees with `--mood`."""

import sys
from itertools import islice

from transformers import pipeline

import storyend

CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"  # independent of the writers

if __name__ == "__main__":
    stories = list(islice(storyend.read_stories(sys.argv[1]), 100))
    classify = pipeline("text-classification", CLASSIFIER)
    for name in sys.argv[2:]:
        for mood, label in (("happy", "POSITIVE"), ("sad", "NEGATIVE")):
            results = list(storyend.load_writer(name).write_many(stories, mood=mood))
            endings = [result.endings[0].text for result in results]
            agreed = sum(prediction["label"] == label for prediction in classify(endings))
            warned = sum(any("clearly" in warning for warning in result.warnings) for result in results)
            print(
                f"{name}, {mood}: {agreed} of {len(stories)} agree; {warned} warned",
                *endings[:5],
                sep="\n  ",
                flush=True,
            )
