"""Every metric, by its key in JSON. Scores come in this order, and reports take their titles and formats from here."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from storyend.metrics.attachment import LAS, UAS, ParseItem
from storyend.metrics.base import Item, Library, Metric, ModelMetric, TableEntry, mean_metric
from storyend.metrics.bleu import LENGTH_RATIO, bleu
from storyend.metrics.bootstrap import ratio
from storyend.metrics.chrf import CHRF
from storyend.metrics.cider import CIDER
from storyend.metrics.distinct import distinct
from storyend.metrics.meteor import METEOR, require_wordnet
from storyend.metrics.perplexity import corpus_perplexity
from storyend.metrics.rouge import ROUGE_L, rouge_n

# The metrics of written endings. A user's program may add entries.
METRICS: dict[str, TableEntry[Item]] = {
    "bleu1": bleu(1),
    "bleu2": bleu(2, headline=True),  # rather than BLEU-1, which nonsense can top
    "bleu4": bleu(4),
    "rouge_l": ROUGE_L,
    "distinct1": distinct(1),
    "distinct2": distinct(2),
    "length_ratio": LENGTH_RATIO,
}

# `--metric` adds these.
OPTIONAL_METRICS: dict[str, TableEntry[Item]] = {
    "meteor": replace(METEOR, library=Library("nltk", require_wordnet)),
    "rouge1": rouge_n(1),
    "rouge2": rouge_n(2),
    "cider": CIDER,
    "chrf": replace(CHRF, library=Library("sacrebleu")),
}
MODEL_METRICS: dict[str, ModelMetric] = {
    "bertscore": ModelMetric("BERTScore", ratio(0, 1)),
    "fit": ModelMetric("fit", ratio(0, 1)),
    "perplexity": ModelMetric("perplexity", corpus_perplexity),
}

# For these two, an item is the credit that an output earned, from 0 to 1.
GRADER_METRICS: dict[str, Metric[float]] = {"grader": mean_metric("grader", float, scale=100, headline=False)}
CHOICE_METRICS: dict[str, Metric[float]] = {"accuracy": mean_metric("accuracy", float, scale=100)}

PARSE_METRICS: dict[str, Metric[ParseItem]] = {"las": LAS, "uas": UAS}


class Column(NamedTuple):
    """How a table shows a metric. The fields are those of `Metric`."""

    title: str
    digits: int
    headline: bool

    def format(self, value: float | None) -> str:
        """The value with this column's number of decimals, or an empty cell for `None`."""
        return "" if value is None else f"{value:.{self.digits}f}"


def metric_column(name: str) -> Column:
    """How a table shows the metric whose key is `name`."""
    for table in (METRICS, OPTIONAL_METRICS, GRADER_METRICS, CHOICE_METRICS, PARSE_METRICS):
        if name in table:
            metric = table[name]
            return Column(metric.title, metric.digits, isinstance(metric, Metric) and metric.headline)
    if name in MODEL_METRICS:
        return Column(MODEL_METRICS[name].title, digits=2, headline=True)
    return Column(name, digits=3, headline=True)  # a user's function
