"""Chooses between endings, and reviews them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from storyend import limits
from storyend.errors import StoryEndError
from storyend.files.memory import as_mapping, given_stories, given_story
from storyend.findings import check_ending
from storyend.inference.batching import checked_stories, in_batches, numbered
from storyend.inference.handles import ModelHandle, loaded_model
from storyend.inference.reviewing import review_batch
from storyend.records import BadRow, Choice, Ending, Finding, Review, ReviewedEnding, Story, Written
from storyend.sources.base import Loaded, LoadOptions
from storyend.sources.functions import JudgeFunction
from storyend.storage.journal import Journal, Row
from storyend.storage.opening import FileName
from storyend.text.english import is_other_language
from storyend.text.stories import EndingsLike, StoryLike, checked_endings, collection, given_endings

Item = Story | Written | BadRow | Mapping[str, object] | tuple[StoryLike, EndingsLike]

# The highest score of an ending that fails a check. Its sigmoid rounds to 0.
FAILED_CHECK_SCORE = -15.0
_BATCH_STORIES = 64
_DIGITS = 5  # beyond these a score is rounding noise, which must not break a tie


class Judge(ModelHandle):
    """A loaded judge, from `storyend.load_judge`. Load it once and use it often, from any thread."""

    def __init__(
        self, loaded: Loaded, load_options: LoadOptions, journal: Journal | None = None, *, checks: bool = True
    ) -> None:
        """`choose_many` and `review_many` keep their results in `journal`. Without `checks`, no score is lowered."""
        if loaded.scorer is None:
            raise loaded.wrong_kind("judge")
        super().__init__(loaded, load_options)
        self._scorer = loaded.scorer
        self._journal = journal
        self._checks = checks and loaded.defers_to_checks

    def choose(self, story: StoryLike, endings: EndingsLike | None = None) -> Choice:
        """Scores a story's endings.

        Args:
            story: A text, a list of its sentences, or a `Story`.
            endings: From 1 to 64 endings. By default, the `Story`'s own candidates.
        """
        checked = given_story(story)
        if endings is None and isinstance(story, Written):
            endings = story
        if endings is not None:
            checked = replace(checked, candidates=checked_endings(endings), label=None)
        return self.judge_batch([_with_candidates(checked)])[0]

    def choose_many(self, items: Iterable[Item]) -> Iterator[Choice | BadRow]:
        """Scores each item's endings, and yields the results in the same order.

        Args:
            items: Stories with their candidates, (story, endings) pairs, `Written` results, or the rows of a table.
                They are read a batch at a time, so they may be a stream. A `BadRow` is passed through.
        """
        stories = numbered(_as_story, collection(given_stories(items, endings=True), "items"))
        checked = checked_stories(stories, _with_candidates)
        journal_pass = self._journal.next_pass(_restored) if self._journal else None
        return in_batches(checked, _BATCH_STORIES, self.judge_batch, self.loaded.concurrency, journal_pass)

    def review(
        self, story: StoryLike, endings: EndingsLike | None = None, *, on_step: Callable[[int, int], None] | None = None
    ) -> Review:
        """Says of each ending how well it fits, and what is wrong with it.

        Args:
            story: A text, a list of its sentences, or a `Story`.
            endings: Any number of endings. By default, the `Story`'s own. One that is empty, too long or in another
                language gets an `error`.
            on_step: Called as `on_step(done, total)` as the endings are reviewed.
        """
        checked = given_story(story)
        if endings is None and isinstance(story, Written):
            endings = story
        texts = _own_endings(checked) if endings is None else given_endings(endings)
        checked = replace(checked, candidates=texts, label=None)
        # A model that takes no batches is slow or costs money, so each ending is kept as soon as it is done.
        size = limits.ENDINGS if self.loaded.concurrency is None else 1
        parts = [replace(checked, candidates=texts[start : start + size]) for start in range(0, len(texts), size)]

        reviewed: list[ReviewedEnding] = []
        warnings: list[str] = []
        for part in self._review_in_batches(parts, 1):
            assert isinstance(part, Review)
            reviewed += part.endings
            warnings += part.warnings
            if on_step:
                on_step(len(reviewed), len(texts))
        return Review(checked.id, checked, tuple(reviewed), self.name, tuple(dict.fromkeys(warnings)))

    def review_many(self, items: Iterable[Item]) -> Iterator[Review | BadRow]:
        """Reviews each item's endings, and yields the results in the same order.

        Args:
            items: As for `choose_many`.
        """
        as_story = partial(_as_story, read_endings=given_endings)
        stories = numbered(as_story, collection(given_stories(items, unchecked_endings=True), "items"))
        checked = checked_stories(stories, lambda story: replace(story, candidates=_own_endings(story)))
        return self._review_in_batches(checked, _BATCH_STORIES)

    def _review_in_batches(self, stories: Iterable[Story | BadRow], size: int) -> Iterator[Review | BadRow]:
        journal_pass = self._journal.next_pass(_restored_review) if self._journal else None
        work = partial(review_batch, self.loaded, self._scorer)
        return in_batches(stories, size, work, self.loaded.concurrency, journal_pass)

    def judge_batch(self, stories: Sequence[Story]) -> list[Choice]:
        """Scores one batch, without checking it.

        Args:
            stories: Each has at least one candidate.
        """
        # The model sees each ending once and in sorted order, so the order given cannot matter.
        ordered = [replace(story, candidates=tuple(sorted(set(story.candidates))), label=None) for story in stories]
        choices = []
        for story, scored, scores in zip(stories, ordered, self._scorer.score(ordered), strict=True):
            choices.append(self._choice(story, dict(zip(scored.candidates, scores, strict=True))))
        return choices

    def _choice(self, story: Story, score_of: Mapping[str, float]) -> Choice:
        checked_score_of = self._after_checks(story, score_of)
        scores = [round(checked_score_of[text], _DIGITS) for text in story.candidates]
        weights = [math.exp(score - max(scores)) for score in scores]
        warnings = self.loaded.caveats(story)
        endings = []
        for text, score, weight in zip(story.candidates, scores, weights, strict=True):
            probability = weight / math.fsum(weights) if len(scores) > 1 else None
            endings.append(Ending(text, score, probability, warnings))
        return Choice(story.id, story, tuple(endings), self.name, warnings)

    def _after_checks(self, story: Story, score_of: Mapping[str, float]) -> Mapping[str, float]:
        """The scores, with each ending that fails a check below all that pass, whatever the judge's scale."""
        if not self._checks:
            return score_of
        failed = {text for text in score_of if check_ending(story, text) or self._cannot_read(story, text)}
        ceiling = min([FAILED_CHECK_SCORE, *(score - 1 for text, score in score_of.items() if text not in failed)])
        return {text: min(score, ceiling) if text in failed else score for text, score in score_of.items()}

    def _cannot_read(self, story: Story, ending: str) -> bool:
        return self.loaded.is_bundled_judge and is_other_language(ending) and not is_other_language(str(story))


JudgeLike = FileName | Judge | JudgeFunction


def as_judge(model: JudgeLike, options: LoadOptions, journal: Journal | None = None) -> Judge:
    if isinstance(model, Judge):
        return model if journal is None else Judge(model.loaded, model.load_options, journal)
    return Judge(loaded_model(model, options), options, journal)


def _restored(story: Story, row: Row) -> Choice:
    warnings = tuple(row["warnings"])
    endings = tuple(Ending(**ending, warnings=warnings) for ending in row["endings"])
    return Choice(story.id, story, endings, row["model"], warnings)


def _restored_review(story: Story, row: Row) -> Review:
    endings = []
    for ending in row["endings"]:
        findings = tuple(Finding(**finding) for finding in ending["findings"])
        endings.append(ReviewedEnding(ending["text"], ending["fit"], findings, ending.get("error")))
    return Review(story.id, story, tuple(endings), row["model"], tuple(row["warnings"]))


def _own_endings(story: Story) -> tuple[str, ...]:
    return given_endings(story.candidates or story.references)


def _as_story(
    item: Item, id: str, read_endings: Callable[[EndingsLike], tuple[str, ...]] = checked_endings
) -> Story | BadRow:
    if isinstance(item, Story | BadRow):
        return item
    if isinstance(item, Written):
        item = (item, item)
    elif (row := as_mapping(item)) is not None:
        return given_story(row, id)
    if not (isinstance(item, tuple | list) and len(item) == 2):
        raise StoryEndError("it is neither a Story nor a pair of a story and its endings. Give one of those.")
    story, endings = item
    return replace(given_story(story, id), candidates=read_endings(endings))


def _with_candidates(story: Story) -> Story:
    """A story with only a reference has that as its one candidate."""
    candidates = story.candidates
    if not candidates and story.ending:
        candidates = (story.ending,)
    return replace(story, candidates=checked_endings(candidates))
