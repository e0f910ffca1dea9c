"""`python -m benchmarks.contrasts test.csv [RESULTS]`: what the trees and the levels each add, with paired intervals.

RESULTS is the results folder of `reproduce encoders`. By default, it is the shipped one of the long budget.
"""

import sys
from pathlib import Path

import numpy as np

import storyend
from storyend.metrics.bleu import corpus_bleu, ngram_counts
from storyend.metrics.bootstrap import Aggregate, Statistics, bootstrap
from storyend.metrics.perplexity import corpus_perplexity
from storyend.metrics.scoring import ending_items
from storyend.papers.results import SHIPPED_LONG, Results

# The row that has the part, and the row that lacks it.
CONTRASTS = {
    "the trees, to the full model": ("mgcn-dp", "without-dp"),
    "the trees, without the levels": ("without-ml", "gcn"),
    "the levels, to the full model": ("mgcn-dp", "without-ml"),
    "the levels, without the trees": ("without-dp", "gcn"),
}


def difference(first: Statistics, second: Statistics, aggregate: Aggregate) -> str:
    """The first's score minus the second's, with its 95% interval. Both are (item, statistic)."""

    def subtract(totals: Statistics) -> Statistics:
        first_totals, second_totals = np.split(totals, 2, axis=-1)
        return aggregate(first_totals) - aggregate(second_totals)

    (scores,) = bootstrap([np.hstack([first, second])], {"difference": subtract})
    score = scores["difference"]
    return f"{score.value:+.2f} ({score.low:+.2f} to {score.high:+.2f})"


def main(test_file: str, results: Results) -> None:
    stories = list(storyend.read_stories(test_file))
    texts = [str(story) for story in stories]
    references = [story.references for story in stories]
    counts = {}
    losses = {}
    for row in {row for pair in CONTRASTS.values() for row in pair}:
        (items,) = ending_items(texts, [results.outputs(row)], references, "story")
        counts[row] = np.array(ngram_counts(items), dtype=np.float64)
        losses[row] = np.array(results.losses(row), dtype=np.float64)
    for title, (first, second) in CONTRASTS.items():
        bleu = difference(counts[first], counts[second], lambda totals: corpus_bleu(totals, order=2))
        perplexity = difference(losses[first], losses[second], corpus_perplexity)
        print(f"{title}: BLEU-2 {bleu}, perplexity {perplexity}")


if __name__ == "__main__":
    main(sys.argv[1], Results(Path(sys.argv[2]) if len(sys.argv) > 2 else SHIPPED_LONG))
