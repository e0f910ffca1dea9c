"""A metric that is defined outside the package, as docs/contributing.md shows."""

import json
import math
import re

import pytest

import storyend
from storyend.metrics.base import CorpusMetric, Metric, mean_metric
from storyend.metrics.bootstrap import ratio
from storyend.metrics.table import METRICS
from tests import toys

STORY = storyend.Story(("Ann flew a kite.", "The wind rose."), ending="It flew away.")


@pytest.fixture(autouse=True)
def restored_table():
    built_in = dict(METRICS)
    yield
    METRICS.clear()
    METRICS.update(built_in)


def documented_example():
    page = (toys.ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")
    section = page.partition("## Add a metric\n")[2]
    return re.search(r"```python\n(.*?)```", section, re.DOTALL)[1]


def test_the_documented_metric_is_in_every_format_with_its_interval_and_paired_test(monkeypatch, capsys):
    monkeypatch.chdir(toys.ROOT)
    example = {}
    exec(documented_example(), example)
    text = capsys.readouterr().out

    def report_as(format):
        storyend.evaluate(example["stories"], outputs=example["outputs"], format=format)
        return capsys.readouterr().out

    copied, people = (system["metrics"]["novelty"] for system in json.loads(report_as("json"))["systems"])
    assert copied == {"value": 0, "low": 0, "high": 0}
    assert 0 < people["low"] < people["value"] < people["high"] < 100
    assert people["p"] == pytest.approx(1 / 1001)

    titles = ["new words", "95% interval", "p"]
    cells = [f"{people['value']:.1f}", f"{people['low']:.1f} to {people['high']:.1f}", "< 0.001"]
    for row in (titles, cells):
        assert " ".join(row) in " ".join(text.split())
        assert " | ".join(row) in report_as("markdown").replace(r"\<", "<")
        assert " & ".join(row).replace("%", r"\%").replace("<", r"\textless{}") in report_as("latex")


def test_a_metric_gets_the_raw_text_and_the_tokens():
    items = []
    METRICS["spy"] = CorpusMetric("spy", lambda system_items: items.extend(system_items) or 7)
    report = storyend.evaluate([STORY], outputs=["It FELL."])
    assert (items[0].story, items[0].output, items[0].references) == (str(STORY), "It FELL.", ("It flew away.",))
    assert (items[0].output_tokens, items[0].reference_tokens) == (("it", "fell", "."), (("it", "flew", "away", "."),))
    assert report.systems[0].metrics["spy"].to_dict() == {"value": 7}


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (mean_metric("mine", lambda item: math.nan), "no value for item 1"),
        (mean_metric("mine", lambda item: "good"), "one row of numbers for each item"),
        (Metric("mine", lambda items: [1.0 for _ in items], ratio(0, 0)), "one row of numbers for each item"),
        (Metric("mine", lambda items: [(1, 2) for _ in items], lambda totals: totals[0]), "for each resample"),
    ],
)
def test_a_faulty_metric_is_named(metric, message):
    METRICS["mine"] = metric
    with pytest.raises(storyend.StoryEndError, match=f"the metric mine .*{message}"):
        storyend.evaluate([STORY], outputs=["It fell."])
