"""Finds the mistakes in a system's outputs that lower its score without any error."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from storyend.records import Story
from storyend.text.cleaning import letters_and_digits

_SPECIAL_TOKEN = re.compile(r"</?\|?\w+\|?>|\[(?:CLS|SEP|PAD|UNK|EOS|BOS|MASK)\]|\b_(?:EOS|UNK|PAD|GO)\b|@@ |[▁Ġ]")
_SPACED_PUNCTUATION = re.compile(r"\s[.,!?](?:\s|$)")
_SHIFTS = (1, -1, 2, -2)
# With fewer lines than these, a shift can score better by chance.
_MIN_LINES = 8
_MIN_LINES_IN_A_PART = 80
_MIN_LINES_TO_SEEM_SHUFFLED = 20
_OTHER_STORIES = 10
_ROW_NUMBER = re.compile(r"\d+(?:[,;|]\D|[.):] )")


def pitfalls(outputs: Sequence[str], stories: Sequence[Story], convention: str) -> Iterator[str]:
    """A warning for each kind of mistake in `outputs`, which end `stories` and are tokenised by `convention`."""
    references = [story.ending or "" for story in stories]

    matches = [_SPECIAL_TOKEN.search(output) for output in outputs]
    special = [match[0].strip() for match in matches if match]
    if special:
        yield f"{len(special)} outputs have special tokens such as {special[0]}, which count as words. Remove them."

    coloured = [output for output in outputs if "\x1b[" in output]
    if coloured:
        yield f"{len(coloured)} outputs have a terminal's colour codes, which count as words. Remove them."

    repeating = [output for output, story in zip(outputs, stories, strict=True) if _repeats_story(output, story)]
    if repeating:
        yield f"{len(repeating)} outputs repeat the story before the ending. Keep only the ending."

    empty = [output for output in outputs if not output.strip()]
    if empty:
        yield f"{len(empty)} outputs are empty."

    tabbed = [output for output in outputs if "\t" in output]
    if tabbed:
        yield f"{len(tabbed)} outputs have tabs, so they may be several endings or columns. Keep one ending per line."

    numbered = [output for output in outputs if _ROW_NUMBER.match(output)]
    if len(numbered) > len(outputs) / 2:
        yield f"{len(numbered)} outputs start with a number, which counts as a word. Remove it if it numbers the row."

    shift = _better_shift(outputs, references)
    if shift:
        direction = "down" if shift > 0 else "up"
        yield (
            f"the outputs score better when shifted by {abs(shift)} {direction}, so some may be "
            "misaligned with their stories. Look for a header, or a missing or extra line."
        )

    if convention == "whitespace" and has_spaced_punctuation(outputs) != has_spaced_punctuation(references):
        yield (
            "punctuation is spaced differently from the references, which the whitespace convention counts as "
            "wrong words. Pass --convention story."
        )


def order_warning(outputs: Sequence[str], stories: Sequence[Story]) -> str | None:
    """Warns if the outputs share hardly more words with their own stories than with others. Rare words count most."""
    count = len(stories)
    if count < _MIN_LINES_TO_SEEM_SHUFFLED or len(set(outputs)) < count / 2:
        return None
    story_words = [_word_set(" ".join([str(story), *story.references])) for story in stories]
    output_words = [_word_set(output) for output in outputs]
    story_counts: Counter[str] = Counter()
    for words in story_words:
        story_counts.update(words)

    def shared_weight(offset: int) -> float:
        weight = 0.0
        for index, words in enumerate(output_words):
            shared_words = words & story_words[(index + offset) % count]
            weight += sum(math.log(count / story_counts[word]) for word in shared_words)
        return weight

    offsets = [count * step // (_OTHER_STORIES + 1) for step in range(1, _OTHER_STORIES + 1)]
    by_chance = sum(map(shared_weight, offsets)) / _OTHER_STORIES
    if shared_weight(0) >= 2 * by_chance or _better_shift(outputs, [story.ending or "" for story in stories]):
        return None
    return (
        "the outputs fit other stories almost as well as their own, so their order may be wrong, "
        "unless the system ignores its story. Give them in the data's order, or with an id column."
    )


def has_spaced_punctuation(texts: Sequence[str]) -> bool:
    """Whether most of `texts` have a space before their punctuation, as tokenised text does."""
    spaced = [text for text in texts if _SPACED_PUNCTUATION.search(text)]
    return len(spaced) > len(texts) / 2


def _repeats_story(output: str, story: Story) -> bool:
    output_letters = letters_and_digits(output)
    story_letters = letters_and_digits(str(story))
    if story_letters and story_letters in output_letters:
        return True
    opening_letters = letters_and_digits(" ".join(story.sentences[:2]))
    return len(story.sentences) > 1 and output_letters.startswith(opening_letters)


def _better_shift(outputs: Sequence[str], references: Sequence[str]) -> int:
    """The number of lines by which moving the outputs makes them match the references clearly better, or 0.

    The last half and the last tenth are also tried alone, because a lost line moves only the lines after it.
    """
    output_words = [_word_set(text) for text in outputs]
    reference_words = [_word_set(text) for text in references]
    line_count = len(outputs)

    def mean_shared_words(shift: int, first_line: int) -> float:
        lines = range(max(first_line, -shift), line_count - max(shift, 0))
        return sum(len(output_words[line] & reference_words[line + shift]) for line in lines) / len(lines)

    for first_line in (0, line_count // 2, line_count * 9 // 10):
        compared_lines = line_count - first_line
        min_lines = _MIN_LINES if first_line == 0 else _MIN_LINES_IN_A_PART
        if compared_lines < min_lines:
            continue
        best_shift = max(_SHIFTS, key=lambda shift: mean_shared_words(shift, first_line))
        noise_margin = 2 / compared_lines**0.5
        if mean_shared_words(best_shift, first_line) > 1.25 * mean_shared_words(0, first_line) + noise_margin:
            return best_shift
    return 0


def _word_set(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
