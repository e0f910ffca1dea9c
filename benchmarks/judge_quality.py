"""`python -m benchmarks.judge_quality SPLIT JUDGE ...`: how well `review` and `choose` do on data/held-out/judges-*.

SPLIT is `validation` or `test`. `--set` measures only some of the three files, and `--mistakes` prints each mistake.
"""

import argparse
import json
import lzma
from collections import defaultdict
from statistics import fmean

import numpy as np

import storyend
from benchmarks.calibration import calibration_error
from benchmarks.common import ROOT

SETS = ("pupils", "kinds", "hard")
ACCEPTED = ("sound", "language")  # a reader accepts a sensible ending in faulty English
_SIMULATIONS = 1000


def rows_of(split, name):
    with lzma.open(ROOT / "data" / "held-out" / f"judges-{split}-{name}.jsonl.xz", "rt", encoding="utf-8") as stream:
        return [json.loads(line) for line in stream]


def share(credits):
    return f"{sum(credits):g} of {len(credits)} ({fmean(credits):.1%})" if credits else "none to count"


def by_kind(rows, credits):
    grouped = defaultdict(list)
    for row, credit in zip(rows, credits, strict=True):
        grouped[row["kind"]].append(credit)
    for kind, kind_credits in grouped.items():
        yield f"  {kind}: {share(kind_credits)}"


def first_finding(ending):
    if ending.error:
        return "not reviewed"
    return ending.findings[0].kind if ending.findings else "sound"


def chance_error(fits):
    """The mean calibration error on so few endings, if each of these fits were the true chance."""
    accepted = np.random.default_rng(0).random((_SIMULATIONS, len(fits))) < fits
    return fmean(calibration_error(list(zip(fits, draw, strict=True))) for draw in accepted.tolist())


def review_lines(judge, rows, *, mistakes=False):
    """A finding is right if the ending's first is of the labelled kind. For a sound ending, none is right."""
    endings = [review.endings[0] for review in judge.review_many((row["story"], [row["ending"]]) for row in rows)]
    are_right, sound_faulted, sentences_right, claims = [], [], [], []
    for row, ending in zip(rows, endings, strict=True):
        kind = first_finding(ending)
        are_right.append(kind == row["kind"])
        claims.append((ending.fit or 0.0, row["kind"] in ACCEPTED))
        if row["kind"] == "sound":
            sound_faulted.append(kind != "sound")
        if kind == row["kind"] and row.get("sentence"):
            sentences_right.append(ending.findings[0].sentence == row["sentence"])
        if mistakes and kind != row["kind"]:
            yield f"mistake: {row['kind']} taken for {kind}, fit {ending.fit}: {row['ending']}"

    yield f"right finding: {share(are_right)}"
    yield from by_kind(rows, are_right)
    yield f"sound endings faulted: {share(sound_faulted)}"
    yield f"right sentence, where the finding is right: {share(sentences_right)}"
    fits, accepted = zip(*claims, strict=True)
    yield f"mean fit: {fmean(fits):.1%}, and {fmean(accepted):.1%} are acceptable"
    yield (
        f"calibration error of fit: {calibration_error(claims):.1f} points, "
        f"where true chances would show {chance_error(fits):.1f}"
    )


def choice_lines(judge, rows, *, mistakes=False):
    """A tie gets half the credit, as in `evaluate`."""
    credits = []
    choices = judge.choose_many((row["story"], [row["right"], row["wrong"]]) for row in rows)
    for row, choice in zip(rows, choices, strict=True):
        credits.append((choice.ranks[0] == 1) / choice.ranks.count(1))
        if mistakes and credits[-1] < 1:
            yield f"mistake: {row['kind']}: {row['wrong']} | for: {row['right']}"
    yield f"right choice: {share(credits)}"
    yield from by_kind(rows, credits)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=("validation", "test"))
    parser.add_argument("judges", nargs="+", metavar="JUDGE")
    parser.add_argument("--set", action="append", choices=SETS)
    parser.add_argument("--mistakes", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.judges:
        judge = storyend.load_judge(name)
        for set_name in arguments.set or SETS:
            print(f"{name} on judges-{arguments.split}-{set_name}")
            measure = review_lines if set_name == "pupils" else choice_lines
            for line in measure(judge, rows_of(arguments.split, set_name), mistakes=arguments.mistakes):
                print(f"  {line}", flush=True)
