"""`python -m benchmarks.calibration FILE [JUDGE]`: is a judge right as often as its probabilities say?"""

import sys
from collections import defaultdict
from statistics import fmean

import storyend

if __name__ == "__main__":
    bands = defaultdict(list)
    for choice in storyend.load_judge(*sys.argv[2:]).choose_many(storyend.read_stories(sys.argv[1])):
        claimed = choice.best.probability
        bands[min(int(10 * claimed), 9)].append((claimed, choice.choice == choice.story.label))
    gaps = []
    for band, items in sorted(bands.items()):
        claimed, right = (100 * fmean(column) for column in zip(*items, strict=True))
        gaps += [abs(claimed - right)] * len(items)
        print(f"{10 * band}% to {10 * band + 10}%: {len(items)} items, claimed {claimed:.1f}%, right {right:.1f}%")
    print(f"expected calibration error: {fmean(gaps):.1f} points")
