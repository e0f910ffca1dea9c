import math
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU

from storyend.metrics.attachment import attachment_counts
from storyend.metrics.bootstrap import mean_scores
from storyend.metrics.calibration import best_scale
from storyend.metrics.conventions import CONVENTIONS
from storyend.metrics.scoring import ending_items, score_systems
from storyend.metrics.table import METRICS
from storyend.records import Tree

TEXTS = st.lists(st.sampled_from("abc"), max_size=8).map(" ".join)


def items_of(outputs, references):
    (items,) = ending_items([""] * len(outputs), [outputs], references, "whitespace")
    return items


@given(
    st.lists(st.tuples(TEXTS, TEXTS.filter(bool), TEXTS.filter(bool)), min_size=1, max_size=6),
    st.sampled_from([1, 2, 4]),
    st.sampled_from([1, 2]),
)
def test_bleu_is_sacrebleus(rows, order, reference_count):
    outputs = [row[0] for row in rows]
    references = [row[1 : 1 + reference_count] for row in rows]
    sacrebleu = BLEU(tokenize="none", smooth_method="none", max_ngram_order=order)
    expected = sacrebleu.corpus_score(outputs, list(zip(*references, strict=True))).score
    metric = METRICS[f"bleu{order}"]
    totals = np.sum(metric.statistics(items_of(outputs, references)), axis=0)
    assert metric.aggregate(totals) == pytest.approx(expected, abs=1e-9)


def test_bleu_counts_each_item_once_for_all_its_orders(monkeypatch):
    counted = []
    sentence_score = BLEU.sentence_score

    def counting(self, output, references):
        counted.append(output)
        return sentence_score(self, output, references)

    monkeypatch.setattr(BLEU, "sentence_score", counting)
    score_systems([items_of(["a b", "c"], [["a"], ["c"]])], METRICS)
    assert counted == ["a b", "c"]


def test_rouge_l_takes_the_closest_reference():
    (scores,) = score_systems([items_of(["a b"], [["x y", "a b c", "a"]])], METRICS)
    assert scores["rouge_l"].value == pytest.approx(100 * 4 / 5)


def test_the_other_metrics_by_hand():
    (scores,) = score_systems([items_of(["a b a b", "c"], [["a x b"], ["c d e f"]])], METRICS)
    assert scores["rouge_l"].value == pytest.approx(100 * (4 / 7 + 2 / 5) / 2)
    assert scores["distinct1"].value == pytest.approx(100 * 3 / 5)
    assert scores["distinct2"].value == pytest.approx(100 * 2 / 3)
    assert scores["length_ratio"].value == pytest.approx(5 / 7)


@pytest.mark.parametrize(
    ("convention", "tokens"),
    [
        ("story", "bo's kite wasn't $ 2 . 50 ."),
        ("whitespace", "bo’s kite was n't $2.50."),
        ("13a", "bo’s kite was n't $ 2.50 ."),
    ],
)
def test_conventions(convention, tokens):
    assert CONVENTIONS[convention]("Bo’s kite was n't $2.50.") == tokens.split()


def test_intervals_and_paired_tests():
    first = [1.0] * 600 + [0.0] * 400
    slightly_but_always_better = [1.0] * 615 + [0.0] * 385
    by_chance = Random(0).sample(slightly_but_always_better, 1000)
    scores = [system["x"] for system in mean_scores("x", [first, first, slightly_but_always_better, by_chance])]
    assert (scores[0].low, scores[0].high) == pytest.approx((57, 63), abs=0.4)
    assert (scores[0].p, scores[1].p) == (None, 1)
    assert scores[2].p < 0.01 < 0.3 < scores[3].p


def test_calibration_finds_the_scale_that_made_the_labels():
    rng = Random(0)
    gaps = [rng.gauss(0, 1) for _ in range(4000)]
    outcomes = [([gap, 0.0], int(rng.random() > 1 / (1 + math.exp(-3 * gap)))) for gap in gaps]
    assert best_scale(outcomes) == pytest.approx(3, rel=0.1)


def test_attachment_matches_words_by_their_characters():
    gold = Tree(("Bo", "can", "not", "go"), ("X",) * 4, (3, 3, 3, 3), ("nsubj:pass", "aux", "advmod", "root"))
    parsed = Tree(("Bo", "cannot", "go"), ("X",) * 3, (2, 2, 2), ("nsubj", "aux", "dep"))
    assert attachment_counts([parsed], [gold]).tolist() == [[2, 1, 3.5]]
