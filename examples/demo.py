"""Writes an ending for each example story, then chooses between given endings."""

from pathlib import Path

import storyend

HERE = Path(__file__).parent

for result in storyend.load_writer().write_many(storyend.read_stories(HERE / "stories.csv")):
    print(f"{result.story}\n  -> {result.endings[0]}\n")

for choice in storyend.load_judge().choose_many(storyend.read_stories(HERE / "cloze.csv")):
    print(choice.story)
    for ending in choice.endings:
        print(f"  {'->' if ending is choice.best else '  '} {ending}")
    print()
