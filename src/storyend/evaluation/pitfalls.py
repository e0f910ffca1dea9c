"""Finds what silently ruins a score."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from storyend.records import Story
from storyend.text.cleaning import letters_and_digits

_SPECIAL = re.compile(r"</?\|?\w+\|?>|\[(?:CLS|SEP|PAD|UNK|EOS|BOS|MASK)\]|\b_(?:EOS|UNK|PAD|GO)\b|@@ |[▁Ġ]")
_SPACED = re.compile(r"\s[.,!?](?:\s|$)")
_SHIFTS = (1, -1, 2, -2)
_FEW = 8  # with fewer lines, a shift scores better by chance


def pitfalls(outputs: Sequence[str], stories: Sequence[Story], convention: str) -> Iterator[str]:
    references = [story.ending or "" for story in stories]
    special = [match[0].strip() for output in outputs if (match := _SPECIAL.search(output))]
    if special:
        yield f"{len(special)} outputs hold special tokens such as {special[0]}, which count as words. Remove them."
    if coloured := sum("\x1b[" in output for output in outputs):
        yield f"{coloured} outputs hold a terminal's colour codes, which count as words. Remove them."
    repeats = sum(map(_repeats_story, outputs, stories))
    if repeats:
        yield f"{repeats} outputs repeat the story before the ending. Keep the ending alone."
    if empty := sum(not output.strip() for output in outputs):
        yield f"{empty} outputs are empty."
    if tabbed := sum("\t" in output for output in outputs):
        yield f"{tabbed} outputs hold tabs, so they may be several endings or columns. Keep one ending a line."
    if shift := _better_shift(outputs, references):
        yield (
            f"the outputs score better when shifted by {abs(shift)} {'down' if shift > 0 else 'up'}, so some may be "
            "out of line with their stories. Look for a header, or a missing or extra line."
        )
    if convention == "whitespace" and is_spaced(outputs) != is_spaced(references):
        yield (
            "punctuation is spaced otherwise than in the references, which the whitespace convention counts as "
            "wrong words. Pass --convention story."
        )


def is_spaced(texts: Sequence[str]) -> bool:
    return 2 * sum(bool(_SPACED.search(text)) for text in texts) > len(texts)


def _repeats_story(output: str, story: Story) -> bool:
    written, plot = letters_and_digits(output), letters_and_digits(str(story))
    opening = letters_and_digits(" ".join(story.sentences[:2]))
    return bool(plot and plot in written) or (len(story.sentences) > 1 and written.startswith(opening))


def _better_shift(outputs: Sequence[str], references: Sequence[str]) -> int:
    """Looks at the later half too: a lost line moves only those after it."""
    mine, theirs = ([set(re.findall(r"\w+", text.lower())) for text in texts] for texts in (outputs, references))

    def shared(shift: int, first: int) -> float:
        rows = range(max(first, -shift), len(mine) - max(shift, 0))
        return sum(len(mine[row] & theirs[row + shift]) for row in rows) / len(rows)

    for first in (0, len(mine) // 2, len(mine) * 9 // 10):
        if len(mine) - first >= (_FEW if first == 0 else 10 * _FEW):
            best = max(_SHIFTS, key=lambda shift: shared(shift, first))
            if shared(best, first) > 1.25 * shared(0, first) + 2 / (len(mine) - first) ** 0.5:
                return best
    return 0
