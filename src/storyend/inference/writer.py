"""Writes endings, and lets a judge pick among them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypedDict, Unpack

from storyend.decoding.settings import Decoding
from storyend.errors import StoryEndError
from storyend.inference.batching import checked_stories, in_batches
from storyend.inference.caveats import caveats
from storyend.inference.judge import Judge
from storyend.inference.loading import Loaded, load_shared
from storyend.inference.presets import PRESETS
from storyend.inference.variety import fits, varied_endings
from storyend.records import BadRow, Ending, Story, Written
from storyend.storage.opening import FileName
from storyend.text.closure import finished_and_rest
from storyend.text.stories import StoryLike, as_story

_STORIES = 64
_ROWS = 640


class WriteOptions(TypedDict, total=False):
    """An option that is left out, or `None`, has its default."""

    n: int | None
    judge: FileName | Judge | None
    decode: Literal["beam", "greedy", "sample", "consensus"] | None
    beam: int | None
    top_k: int | None
    top_p: float | None
    temperature: float | None
    seed: int | None
    length_penalty: float | None
    samples: int | None
    candidates: int | None
    writer_weight: float | None
    longest_copy: int | None
    mood: Literal["happy", "sad"] | None
    start: str | None
    sentences: int | None
    avoid: Sequence[str] | None


class Writer:
    """Load it once and use it often, from any thread."""

    def __init__(self, loaded: Loaded, plugins: Collection[str] = ()) -> None:
        self.loaded = loaded.require("a writer")
        self.name = loaded.name
        self._plugins = plugins

    def write(self, story: StoryLike, **options: Unpack[WriteOptions]) -> list[Ending]:
        """`n` endings, best first."""
        return list(self._write_batch(*self.settle(options), [as_story(story)])[0].endings)

    def write_many(
        self, stories: Iterable[StoryLike | BadRow], **options: Unpack[WriteOptions]
    ) -> Iterator[Written | BadRow]:
        """Result k is story k. The stories are read and written in batches, so they may be a stream."""
        settings, judge = self.settle(options)
        size = max(1, min(_STORIES, _ROWS // max(settings.beam, settings.n)))
        return in_batches(checked_stories(stories), size, partial(self._write_batch, settings, judge))

    def settle(self, options: WriteOptions) -> tuple[Decoding, Judge | None]:
        """The decoding and the judge that these options come to."""
        given: dict[str, Any] = dict(PRESETS[self.name].options) if self.name in PRESETS else {}
        given |= {key: value for key, value in options.items() if value is not None}
        judge = given.pop("judge", None)
        settings = Decoding.of(given)
        if settings.sentences > 1 and not self.loaded.model.writes_sentences:
            raise StoryEndError(f"{self.name} writes one sentence. For --sentences, pass --model lm or --model best.")
        if not (judge is None or isinstance(judge, Judge)):
            judge = Judge(load_shared(judge, self.loaded.hardware, self._plugins))
        return settings, judge

    def _write_batch(self, settings: Decoding, judge: Judge | None, stories: Sequence[Story]) -> list[Written]:
        plots = [Story(story.sentences) for story in stories]  # no writer sees a reference
        # Whole sentences of the user's start are more of the story, which the writer goes on from.
        told, rest = finished_and_rest(settings.start or "")
        avoid = tuple(text.removeprefix(" ".join(told)) for text in settings.avoid)
        settings = settings.model_copy(update={"start": rest or None, "avoid": avoid})
        longer = [Story((*plot.sentences, *told)) for plot in plots]
        count = max(settings.candidates, 2 * settings.n) if judge else settings.n
        with self.loaded.running():
            found = varied_endings(self.loaded.model.propose, longer, settings, count, enough=self._enough(settings))
        if not (all(found) or avoid):
            raise StoryEndError(f"{self.name} knows too few words to write an ending. Train it on more stories.")
        moody = [all(fits(ending, settings) for ending in endings) for endings in found]
        found = [[replace(ending, text=" ".join([*told, ending.text])) for ending in endings] for endings in found]
        if judge:
            items = [
                replace(plot, candidates=tuple(map(str, endings))) for plot, endings in zip(plots, found, strict=True)
            ]
            choices = iter(judge.judge_batch([item for item in items if item.candidates]) if any(found) else ())
            found = [own and _picked(own, next(choices).endings, settings.writer_weight) for own in found]
        return [
            self._written(story, endings[: settings.n], settings, judge, fitting=fitting)
            for story, endings, fitting in zip(stories, found, moody, strict=True)
        ]

    def _enough(self, settings: Decoding) -> int | None:
        """Another round of samples only to give the judge more to pick from is not worth a pretrained model's time."""
        return settings.n if settings.decode == "consensus" or settings.mood else None

    def _written(
        self, story: Story, endings: Sequence[Ending], settings: Decoding, judge: Judge | None, *, fitting: bool
    ) -> Written:
        warnings, wanted = caveats(self.loaded, story), settings.n
        if not fitting:
            warnings += (f"found no clearly {settings.mood} ending, and gives the nearest. A --start may lead to one.",)
        if len(endings) < wanted:
            warnings += (
                f"found only {len(endings)} of {wanted} different endings. A higher --temperature finds more.",
            )
        final = tuple(Ending(ending.text, round(ending.score, 5), warnings=warnings) for ending in endings)
        return Written(story.id, story, final, self.name, judge.name if judge else None, warnings)


def _picked(written: Sequence[Ending], judged: Sequence[Ending], weight: float) -> list[Ending]:
    """A judge finds many endings equally fitting, and the writer's own score can then decide."""
    blended = (replace(own, score=own.score + weight * first.score) for first, own in zip(written, judged, strict=True))
    return sorted(blended, key=lambda ending: -ending.score)
