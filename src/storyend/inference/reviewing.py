"""Looks at each ending by itself: how well it fits, and what is wrong with it."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from storyend import limits
from storyend.errors import StoryEndError
from storyend.findings import check_ending
from storyend.protocols import Diagnoser, Diagnosis, Scorer
from storyend.records import Finding, FindingKind, Review, ReviewedEnding, Story
from storyend.sources.base import Loaded
from storyend.text.cleaning import clean
from storyend.text.english import is_other_language
from storyend.text.stories import checked_ending

ACCEPTED_FIT = 0.5  # below this, an ending gets the likeliest of the serious faults
SERIOUS_KINDS: tuple[FindingKind, ...] = ("contradicts", "off-topic", "repeats", "nonsense")

_DIGITS = 4
_QUOTED_CHARACTERS = 90
_MESSAGES: dict[FindingKind, str] = {
    "contradicts": 'The ending does not agree with sentence {number}: "{quote}" Check who does what, and what can '
    "happen next.",
    "off-topic": "The ending is about something else. Write about the people in the story, and what happens to them.",
    "repeats": 'The ending says again what sentence {number} says: "{quote}" Tell what happens next.',
    "nonsense": "The words do not make sense together. Tell what happens next, in a whole sentence.",
    "language": "The English has mistakes. Check the spelling and the grammar.",
}


def review_batch(loaded: Loaded, scorer: Scorer, stories: Sequence[Story]) -> list[Review]:
    """Reviews each story's `candidates`. One that cannot be reviewed gets an `error`, and the rest go on."""
    screened = [[_screened(loaded, story, text) for text in story.candidates] for story in stories]
    # As in a choice, the model sees each ending once and in sorted order.
    items = []
    for story, endings in zip(stories, screened, strict=True):
        texts = sorted({ending.text for ending in endings if ending.error is None})
        items.append(replace(story, candidates=tuple(texts), label=None))
    judged, has_diagnoses = _judged(loaded, scorer, [item for item in items if item.candidates])

    reviews = []
    remaining = iter(judged)
    for story, item, unjudged in zip(stories, items, screened, strict=True):
        endings = unjudged
        warnings: tuple[str, ...] = ()
        if item.candidates:
            by_text = {ending.text: _with_checks(item, ending) for ending in next(remaining)}
            endings = [ending if ending.error else by_text[ending.text] for ending in unjudged]
            warnings = loaded.caveats(item)
            if not has_diagnoses:
                warnings += (uncalibrated_warning(loaded.name),)
        reviews.append(Review(story.id, story, tuple(endings), loaded.name, warnings))
    return reviews


def uncalibrated_warning(name: str) -> str:
    return (
        f"{name} was not trained to review. Its fit is not calibrated, so use it only to compare endings. "
        "Only copies and gibberish get a finding."
    )


def is_calibrated(review: Review) -> bool:
    return uncalibrated_warning(review.model) not in review.warnings


def findings_of(story: Story, diagnosis: Diagnosis) -> tuple[Finding, ...]:
    """What a diagnosis amounts to. An ending that fits gets `language` if that is likelier than no finding."""
    faults = diagnosis.faults
    if diagnosis.fit < ACCEPTED_FIT:
        likeliest = max(SERIOUS_KINDS, key=lambda kind: faults.get(kind, 0.0))
        return (_finding(story, likeliest, diagnosis.sentence),)
    if faults.get("language", 0.0) > 1 - sum(faults.values()):
        return (_finding(story, "language", diagnosis.sentence),)
    return ()


def _finding(story: Story, kind: FindingKind, number: int) -> Finding:
    if kind not in ("contradicts", "repeats"):
        return Finding(kind, None, _MESSAGES[kind])
    quote = textwrap.shorten(story.sentences[number - 1], _QUOTED_CHARACTERS, placeholder=" ...")
    return Finding(kind, number, _MESSAGES[kind].format(number=number, quote=quote.replace('"', "'")))


def _screened(loaded: Loaded, story: Story, text: str) -> ReviewedEnding:
    """The clean ending, with an `error` if it cannot be reviewed."""
    if not clean(text):
        return ReviewedEnding(text, None, error="There is no ending here.")
    try:
        ending = checked_ending(text, "the ending", limits.ENDING_TOKENS)
    except StoryEndError as error:
        message = str(error)
        return ReviewedEnding(text, None, error=message[0].upper() + message[1:])
    # Any other judge may know the language of a story that it is given.
    if is_other_language(ending) and (loaded.is_bundled_judge or not is_other_language(str(story))):
        return ReviewedEnding(ending, None, error="The ending does not seem to be in English. Write it in English.")
    if loaded.cuts_ending(story, ending):
        error_text = f"The ending has {len(ending.split())} words, too many for {loaded.name} to read. Shorten it."
        return ReviewedEnding(ending, None, error=error_text)
    return ReviewedEnding(ending, None)


def _judged(loaded: Loaded, scorer: Scorer, items: Sequence[Story]) -> tuple[list[list[ReviewedEnding]], bool]:
    """What the model makes of each item's candidates, and whether that comes from diagnoses."""
    if not items:
        return [], True
    diagnoses = scorer.diagnose(items) if isinstance(scorer, Diagnoser) else None
    if diagnoses is None:
        return list(map(partial(_from_scores, loaded), items, scorer.score(items))), False
    return list(map(_from_diagnoses, items, diagnoses)), True


def _from_diagnoses(story: Story, diagnoses: Sequence[Diagnosis]) -> list[ReviewedEnding]:
    endings = []
    for text, diagnosis in zip(story.candidates, diagnoses, strict=True):
        endings.append(ReviewedEnding(text, round(diagnosis.fit, _DIGITS), findings_of(story, diagnosis)))
    return endings


def _from_scores(loaded: Loaded, story: Story, scores: Sequence[float]) -> list[ReviewedEnding]:
    """A score gives no finding. Nor does NLI, which sees a contradiction in many a sound ending."""
    fits = [round(loaded.rough_fit(score), _DIGITS) for score in scores]
    return [ReviewedEnding(text, fit) for text, fit in zip(story.candidates, fits, strict=True)]


def _with_checks(story: Story, ending: ReviewedEnding) -> ReviewedEnding:
    """A check is surer than a model, so its finding replaces the model's."""
    findings = check_ending(story, ending.text)
    return replace(ending, fit=0.0, findings=findings) if findings else ending
