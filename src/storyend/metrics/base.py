"""What a metric is, and what it is given. `table.py` names the metrics, and `scoring.py` computes them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from numpy.typing import ArrayLike

from storyend.metrics.bootstrap import Aggregate, ratio

ItemT = TypeVar("ItemT")
Ngram = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Item:
    """One written ending to score.

    `story`, `output` and `references` are raw text; `story` is empty where the data has only endings.
    `output_tokens` and `reference_tokens` are the same output and references, tokenised by the chosen convention.
    """

    story: str
    output: str
    references: tuple[str, ...]
    output_tokens: tuple[str, ...]
    reference_tokens: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Library:
    """The package that computes a metric, whose version is in the signature. `require_data` runs before any work."""

    name: str
    require_data: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Metric(Generic[ItemT]):
    """A metric whose statistics add up over the items, so that the bootstrap gives it an interval and a paired test.

    `title` heads its column. `statistics` takes all of one system's items, so it can work in batches, and returns one
    row of numbers for each. Metrics that share this function share one call of it. `aggregate` turns the column sums
    into the score. `digits` is the number of decimals in tables. Tables give a `headline` metric first, with its
    interval and paired test; JSON gives those for every metric.
    """

    title: str
    statistics: Callable[[Sequence[ItemT]], ArrayLike]
    aggregate: Aggregate
    digits: int = 2
    headline: bool = True
    library: Library | None = None


@dataclass(frozen=True)
class CorpusMetric(Generic[ItemT]):
    """A metric of all of a system's items together, which cannot be resampled and so has no interval.

    `score` takes the items and returns the score. `title` and `digits` are as in `Metric`.
    """

    title: str
    score: Callable[[Sequence[ItemT]], float]
    digits: int = 2


TableEntry: TypeAlias = Metric[ItemT] | CorpusMetric[ItemT]


@dataclass(frozen=True)
class ModelMetric:
    """A `Metric` whose statistics come from a model. `evaluation/added_metrics.py` loads it."""

    title: str
    aggregate: Aggregate

    def computed_by(self, statistics: Callable[[Sequence[Item]], ArrayLike]) -> Metric[Item]:
        return Metric(self.title, statistics, self.aggregate)


def count_ngrams(tokens: Sequence[str], order: int) -> Counter[Ngram]:
    return Counter(tuple(tokens[start : start + order]) for start in range(len(tokens) - order + 1))


def mean_metric(
    title: str, score_item: Callable[[ItemT], float], *, scale: float = 1, digits: int = 2, headline: bool = True
) -> Metric[ItemT]:
    """The metric that is the mean of `score_item` over the items, times `scale`. The rest is as in `Metric`."""

    def statistics(items: Sequence[ItemT]) -> list[tuple[float, int]]:
        return [(score_item(item), 1) for item in items]

    return Metric(title, statistics, ratio(0, 1, scale), digits, headline)
