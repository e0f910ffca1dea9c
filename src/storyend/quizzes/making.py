"""Finds sound wrong endings for each story, and puts the items together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from storyend.chat.writer import ChatWriter
from storyend.errors import NoEnding, StoryEndError
from storyend.inference.judge import Judge
from storyend.options import Steering
from storyend.protocols import Diagnoser
from storyend.quizzes.checks import fault_of, stands_out, typed_like
from storyend.quizzes.items import AUTHOR, RULES, Quiz, QuizEnding, QuizItem, SkippedStory
from storyend.quizzes.options import QuizOptions
from storyend.quizzes.rewriting import rewrites
from storyend.quizzes.rules import altered_endings, borrowed_endings
from storyend.records import Story
from storyend.text.cleaning import letters_and_digits
from storyend.text.stories import checked_endings

_SPARE_TRIES = 4
_TRIES_PER_ENDING = 2
_WORDING_FAULTS = frozenset({"nonsense", "language", "repeats"})
_LENDERS = 200  # stories that are searched for an ending to borrow


def with_last_sentence_as_ending(story: Story) -> Story:
    """A story of one sentence is left without an ending."""
    if len(story.sentences) < 2:
        return story
    return replace(story, sentences=story.sentences[:-1], ending=story.sentences[-1])


@dataclass
class _Candidates:
    """One story's wrong endings so far. Those that stand out by their style are kept in reserve."""

    story: Story
    key: str
    subtle: list[QuizEnding] = field(default_factory=list)
    reserve: list[QuizEnding] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)
    faults: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class QuizMaker:
    """Without `chat`, rules alone make the wrong endings. Of `steering`, only the bans apply."""

    chat: ChatWriter | None
    judge: Judge
    options: QuizOptions
    steering: Steering

    def item(self, story: Story, others: Sequence[Story]) -> QuizItem | SkippedStory:
        """An item whose right ending comes first. `others` are the quiz's stories, which may lend their endings."""
        if not story.ending:
            return SkippedStory(story.id, "it has no ending. Give its ending, or a story of two sentences or more.")
        try:
            (key,) = checked_endings([story.ending])
        except StoryEndError as error:
            return SkippedStory(story.id, str(error))
        wanted = self.options.choices - 1
        rng = Random(f"{self.options.seed} {story}")
        candidates = _Candidates(story, key)
        warnings = list(self.judge.loaded.caveats(replace(story, candidates=(key,))))

        if self.chat:
            tries = _SPARE_TRIES + _TRIES_PER_ENDING * wanted
            try:
                self._collect(candidates, rewrites(self.chat, story, key, rng, tries))
            except NoEnding as error:
                warnings.append(str(error))
        self._collect(candidates, altered_endings(story, key, rng))
        wrong = [*candidates.subtle, *candidates.reserve]
        if len(wrong) < wanted and not self.chat:
            lenders = rng.sample(others, min(len(others), _LENDERS))
            borrowed = (self._checked(candidates, ending) for ending in borrowed_endings(story, key, lenders))
            wrong += filter(None, borrowed)

        if len(wrong) < wanted:
            return SkippedStory(story.id, " ".join([self._shortage(len(wrong), candidates.faults), *warnings]))
        endings = (QuizEnding(key, "right", AUTHOR), *wrong[:wanted])
        return QuizItem(story.id, story.sentences, endings, tuple(warnings))

    def quiz(self, results: Sequence[QuizItem | SkippedStory], no_chat_reason: str) -> Quiz:
        """Shuffles each item's endings. `no_chat_reason` says why there is no chat model, should that be so."""
        items = [result for result in results if isinstance(result, QuizItem)]
        skipped = tuple(result for result in results if isinstance(result, SkippedStory))
        wrong = [ending for item in items for ending in item.endings[1:]]
        by_rule = sum(ending.source == RULES for ending in wrong)
        warnings = []
        if not self.chat:
            warnings.append(
                f"the wrong endings were made by rule, so they are easier to spot and less surely wrong. "
                f"{no_chat_reason}"
            )
        elif by_rule:
            warnings.append(
                f"{by_rule} of {len(wrong)} wrong endings were made by rule, where {self.chat.name} wrote none as "
                "good. They may be easier to spot."
            )
        model = self.chat.name if self.chat else RULES
        shuffled = _shuffled(items, self.options.choices, Random(self.options.seed))
        return Quiz(self.options.title, shuffled, skipped, model, self.judge.name, tuple(warnings))

    def _collect(self, candidates: _Candidates, endings: Iterable[QuizEnding | None]) -> None:
        """Takes no more of `endings` than it needs, since each may cost a model's reply."""
        wanted = self.options.choices - 1
        if len(candidates.subtle) >= wanted:
            return
        for ending in endings:
            if checked := self._checked(candidates, ending):
                group = candidates.reserve if stands_out(candidates.key, checked.text) else candidates.subtle
                group.append(checked)
            if len(candidates.subtle) >= wanted:
                return

    def _checked(self, candidates: _Candidates, ending: QuizEnding | None) -> QuizEnding | None:
        """The ending as it would be shown, if it is new and sound. Otherwise its fault is counted."""
        if ending is None:
            candidates.faults["the reply held no ending"] += 1
            return None
        ending = replace(ending, text=typed_like(candidates.key, ending.text))
        letters = letters_and_digits(ending.text)
        if letters in candidates.seen:
            return None
        candidates.seen.add(letters)
        if fault := self._fault(candidates.story, candidates.key, ending):
            candidates.faults[fault] += 1
            return None
        return ending

    def _fault(self, story: Story, key: str, ending: QuizEnding) -> str | None:
        if fault := fault_of(story, key, ending):
            return fault
        if not self.steering.allows(replace(story, sentences=(*story.sentences, key)), ending.text):
            return "it held a banned word"
        right, wrong = self.judge.judge_batch([replace(story, candidates=(key, ending.text))])[0].endings
        lead = right.score - wrong.score
        if lead <= 0 or lead < self.options.margin:
            return f"{self.judge.name} did not clearly prefer the right ending"
        if self._is_badly_worded(story, key, ending.text):
            return f"{self.judge.name} found it badly written"
        return None

    def _is_badly_worded(self, story: Story, key: str, text: str) -> bool:
        """A garbled ending scores low too, but tempts nobody. Only some judges can tell why they score one low."""
        if not isinstance(self.judge.loaded.scorer, Diagnoser):
            return False
        right, wrong = self.judge.review(story, [key, text]).endings
        added_kinds = {finding.kind for finding in wrong.findings} - {finding.kind for finding in right.findings}
        return bool(added_kinds & _WORDING_FAULTS)

    def _shortage(self, found: int, faults: Counter[str]) -> str:
        counts = "; ".join(f"{fault}: {count}" for fault, count in faults.most_common()) or "no rule applies"
        if found:
            return f"only {found} of {self.options.choices - 1} wrong endings were sound ({counts}). Lower --choices."
        return f"no wrong ending was sound ({counts}). Try another --seed or --model, or a lower --margin."


def _shuffled(items: Sequence[QuizItem], choices: int, rng: Random) -> tuple[QuizItem, ...]:
    """The right ending stands in each place equally often, to within one item."""
    order = rng.sample(range(choices), choices)
    places = [order[index % choices] for index in range(len(items))]
    rng.shuffle(places)
    shuffled = []
    for item, place in zip(items, places, strict=True):
        right, *endings = item.endings
        rng.shuffle(endings)
        endings.insert(place, right)
        shuffled.append(replace(item, endings=tuple(endings)))
    return tuple(shuffled)
