"""`python -m benchmarks.calibration FILE [JUDGE]`: is a judge right as often as its probabilities say?"""

import sys
from collections import defaultdict
from statistics import fmean

import storyend


def bands_of(claims):
    """Groups (probability, came true) pairs in tenths. Yields each band's start, size, claimed and true percentage."""
    bands = defaultdict(list)
    for claimed, came_true in claims:
        bands[min(int(10 * claimed), 9)].append((claimed, came_true))
    for band, items in sorted(bands.items()):
        claimed, right = (100 * fmean(column) for column in zip(*items, strict=True))
        yield 10 * band, len(items), claimed, right


def calibration_error(claims):
    """The expected calibration error, in points."""
    return sum(count * abs(claimed - right) for _, count, claimed, right in bands_of(claims)) / len(claims)


if __name__ == "__main__":
    choices = storyend.load_judge(*sys.argv[2:]).choose_many(storyend.read_stories(sys.argv[1]))
    claims = [(choice.best.probability, choice.choice == choice.story.label) for choice in choices]
    for start, count, claimed, right in bands_of(claims):
        print(f"{start}% to {start + 10}%: {count} items, claimed {claimed:.1f}%, right {right:.1f}%")
    print(f"expected calibration error: {calibration_error(claims):.1f} points")
