"""An explanation's verdicts, in plain words. They say no more than the ranking and the findings do."""

from __future__ import annotations

from collections.abc import Sequence

from storyend.explanation_parts import ExplainedEnding
from storyend.wording import and_list


def ending_verdict(ending: ExplainedEnding, endings: Sequence[ExplainedEnding]) -> str:
    """What to make of one of `endings`, and why."""
    reasons = [finding.message for finding in ending.findings]
    if ending.error and not reasons:
        return f"It could not be reviewed. {ending.error}"
    return " ".join([_standing(ending, endings), *reasons])


def overall_verdict(endings: Sequence[ExplainedEnding]) -> str:
    """Which of `endings` is best, by its number. For a single ending, its own verdict."""
    if len(endings) < 2:
        return "".join(ending.verdict for ending in endings)
    best = [(number, ending) for number, ending in enumerate(endings, start=1) if ending.rank == 1]
    if not best:
        return "No judge has ranked the endings."
    numbers, is_tie = and_list(number for number, _ in best), len(best) > 1
    ranking = f"Endings {numbers} tie for first place" if is_tie else f"Ending {numbers} ranks first"
    if all(map(_has_fault, endings)):
        return f"{ranking}, but every ending has a fault."
    if not is_tie and _has_fault(best[0][1]):
        return f"{ranking}, but it has a fault."
    if not is_tie and best[0][1].error:
        return f"{ranking}, but it could not be reviewed."
    return f"{ranking}."


def _standing(ending: ExplainedEnding, endings: Sequence[ExplainedEnding]) -> str:
    is_compared = len(endings) > 1 and ending.rank is not None
    if _has_fault(ending):
        if is_compared and ending.rank == 1:
            return "It ranks first, but it has a fault."
        return "It has a fault." if ending.fit is None else "It does not fit the story."

    if ending.rank is None:
        return "No judge has read it. It is not a copy or gibberish."
    is_behind = is_compared and ending.rank > 1
    if ending.fit is None:  # the judge only ranks, so it cannot vouch for an ending
        if is_behind:
            return "It ranks below the best ending, and the judge cannot say why."
        return "No fault was found, but the judge cannot say how well it fits."
    if is_behind:
        return "It fits the story, but ranks below the best ending."
    return "It fits the story." if ending.findings else "It fits the story: no fault was found in it."


def _has_fault(ending: ExplainedEnding) -> bool:
    return any(finding.kind != "language" for finding in ending.findings)
