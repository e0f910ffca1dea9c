"""Systems that are gathered one by one, then scored alike."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from typing import TYPE_CHECKING

from storyend.evaluation.tasks import Task
from storyend.files.sinks import Sink
from storyend.limits import SENTENCE_TOKENS
from storyend.metrics.bootstrap import mean_scores
from storyend.records import Choice, Pair, Report, Score, Story, System
from storyend.text.cleaning import TOKEN, clean
from storyend.text.stories import record_key

if TYPE_CHECKING:
    from storyend.inference.judge import Judge
    from storyend.inference.loading import Loaded

log = logging.getLogger(__name__)


class Comparison:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.systems: dict[str, Sequence[str]] = {}
        self.warnings: list[str] = []

    def add(self, name: str, outputs: Sequence[str], *, warn: bool = True) -> None:
        labels = chain([name], (f"{name} ({number})" for number in count(2)))
        free = next(label for label in labels if label not in self.systems)
        self.systems[free] = outputs
        for warning in self.task.warnings(outputs) if warn else ():
            self._warn(f"{free}: {warning}")

    def add_model(self, loaded: Loaded, on_step: Callable[[int, int], None]) -> None:
        outputs = []
        for output in self.task.run(loaded):
            outputs.append(output)
            on_step(len(outputs), len(self.task.records))
        self.add(loaded.name, outputs)

    def check_leak(self, loaded: Loaded) -> None:
        seen, records = loaded.seen(), self.task.records
        if shared := sum(record_key(record) in seen for record in records):
            self._warn(
                f"{shared} of the {len(records)} items ({shared / len(records):.1%}) overlap the data that "
                f"{loaded.name} was trained on, which flatters its score on them. Score on data that it has not seen."
            )

    def report(self, grader: Judge | None = None) -> Report:
        floors = self.task.floors()
        outputs = [*self.systems.values(), *floors.values()]
        scores = self.task.scores(outputs)
        if grader:
            credits = [_preferred(grader, self.task.records, endings) for endings in outputs]
            scores = [named | graded for named, graded in zip(scores, mean_scores("grader", credits), strict=True)]
        rows = tuple(map(_system, [*self.systems, *floors], scores, outputs))
        own = len(self.systems)
        return Report(len(self.task.records), self.task.signature(), rows[:own], rows[own:], tuple(self.warnings))

    def save_items(self, sink: Sink) -> None:
        names = [f"{name} (system)" if name in ("id", "story", "reference") else name for name in self.systems]
        columns = ["id", "story", "reference", *names]
        records = self.task.records
        ids = (getattr(record, "id", str(number)) for number, record in enumerate(records, start=1))
        rows = zip(ids, map(_shown, records), self.task.references(), *self.systems.values(), strict=True)
        if sink.format in ("json", "jsonl"):
            sink.write_objects(dict(zip(columns, row, strict=True)) for row in rows)
        else:
            sink.write_table(columns, rows)

    def _warn(self, warning: str) -> None:
        self.warnings.append(warning)
        log.warning("%s", warning)


def _system(name: str, metrics: dict[str, Score], outputs: Sequence[str]) -> System:
    return System(name, metrics, tuple(outputs))


def _shown(record: object) -> str:
    if isinstance(record, Pair):
        return f"{record.premise} / {record.hypothesis}"
    return str(getattr(record, "text", record))


def _preferred(grader: Judge, stories: Sequence[Story], endings: Iterable[str]) -> list[float]:
    """For each story, whether the grader puts the ending above the reference. A tie is half; no ending loses."""
    fitted = ["" if len(TOKEN.findall(text)) > SENTENCE_TOKENS else text for text in map(clean, endings)]
    items = [(story, [text, story.ending or ""]) for story, text in zip(stories, fitted, strict=True) if text]
    choices = (choice for choice in grader.choose_many(items) if isinstance(choice, Choice))
    credits = (0.5 if choice.tie else float(choice.choice == 1) for choice in choices)
    return [next(credits) if text else 0.0 for text in fitted]
