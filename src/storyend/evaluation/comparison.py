"""Collects systems' outputs one by one, then scores them all the same way."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence

from storyend.evaluation.inspection import record_id
from storyend.evaluation.tasks import Task
from storyend.files.sinks import Sink
from storyend.inference.judge import Judge
from storyend.inference.unused import unused_warnings
from storyend.inference.writer import Writer
from storyend.limits import SENTENCE_TOKENS
from storyend.metrics.scoring import score_systems
from storyend.metrics.table import GRADER_METRICS
from storyend.records import Choice, Pair, Record, Report, Score, Story, System, Tree
from storyend.sources.base import Loaded
from storyend.text.cleaning import TOKEN, clean
from storyend.text.stories import record_key

log = logging.getLogger(__name__)
_ITEM_COLUMNS = ("id", "story", "reference")


class Comparison:
    """The systems that are compared on `task`. The paired tests are against the first that is added."""

    def __init__(self, task: Task[Record]) -> None:
        self.task = task
        self.systems: dict[str, Sequence[str]] = {}
        self.warnings: list[str] = []

    def add(self, name: str, outputs: Sequence[str], *, warn: bool = True) -> None:
        """Adds a system's `outputs`. A `name` that is taken gets a number. `warn` checks for common mistakes."""
        unique_name = name
        number = 1
        while unique_name in self.systems:
            number += 1
            unique_name = f"{name} ({number})"
        self.systems[unique_name] = outputs
        if warn:
            for warning in self.task.warnings(outputs):
                self._warn(f"{unique_name}: {warning}")

    def add_given(self, name: str, outputs: Sequence[str]) -> None:
        """Adds the outputs of another program, which may be in the wrong order."""
        self.add(name, outputs)
        if warning := self.task.order_warning(outputs):
            self._warn(f"{name}: {warning}")

    def add_model(self, loaded: Loaded, on_step: Callable[[int, int], None]) -> None:
        """Runs a model and adds its outputs. `on_step` is called with the number of items done and the total."""
        outputs = []
        for output in self.task.run(loaded):
            outputs.append(output)
            on_step(len(outputs), len(self.task.records))
        self.add(loaded.name, outputs)

    def check_options(self, loaded: Loaded, given: Mapping[str, object]) -> None:
        """Warns of each of the user's options, `given`, that this writer will not use."""
        assert loaded.proposer is not None
        request, judge = Writer(loaded, self.task.load_options).settle(self.task.write_options)
        for warning in unused_warnings(loaded.proposer, request, given, has_judge=judge is not None):
            self._warn(f"{loaded.name}: {warning}")

    def check_leak(self, loaded: Loaded) -> None:
        """Warns if the model was trained on some of the test items."""
        seen, records = loaded.seen(), self.task.records
        if shared := sum(record_key(record) in seen for record in records):
            self._warn(
                f"{shared} of the {len(records)} items ({shared / len(records):.1%}) overlap the data that "
                f"{loaded.name} was trained on, which inflates its score on them. Score on data that it has not seen."
            )

    def report(self, grader: Judge | None = None) -> Report:
        """Scores the systems and the task's floors. A `grader` also compares each ending with the reference."""
        floors = self.task.floors()
        names = [*self.systems, *floors]
        all_outputs = [*self.systems.values(), *floors.values()]
        all_scores = self.task.scores(all_outputs)
        if grader:
            for scores, grades in zip(all_scores, self._grades(grader, all_outputs), strict=True):
                scores.update(grades)

        rows = []
        for name, scores, outputs in zip(names, all_scores, all_outputs, strict=True):
            rows.append(System(name, scores, tuple(outputs)))
        system_count = len(self.systems)
        return Report(
            count=len(self.task.records),
            signature=self.task.signature(),
            systems=tuple(rows[:system_count]),
            floors=tuple(rows[system_count:]),
            warnings=tuple(self.warnings),
        )

    def save_items(self, sink: Sink) -> None:
        """Writes one row for each item to `sink`: its id, its story, its reference and each system's output."""
        system_columns = [f"{name} (system)" if name in _ITEM_COLUMNS else name for name in self.systems]
        columns = [*_ITEM_COLUMNS, *system_columns]
        ids = [record_id(record, number) for number, record in enumerate(self.task.records, start=1)]
        texts = [_record_text(record) for record in self.task.records]
        rows = zip(ids, texts, self.task.references(), *self.systems.values(), strict=True)
        if sink.format in ("json", "jsonl"):
            sink.write_objects(dict(zip(columns, row, strict=True)) for row in rows)
        else:
            sink.write_table(columns, rows)

    def _grades(self, grader: Judge, systems: Sequence[Sequence[str]]) -> list[dict[str, Score]]:
        stories = [record for record in self.task.records if isinstance(record, Story)]
        credits_by_system = [_grader_credits(grader, stories, endings) for endings in systems]
        return score_systems(credits_by_system, GRADER_METRICS)

    def _warn(self, warning: str) -> None:
        self.warnings.append(warning)
        log.warning("%s", warning)


def _record_text(record: Record) -> str:
    if isinstance(record, Pair):
        return f"{record.premise} / {record.hypothesis}"
    if isinstance(record, Tree):
        return record.text
    return str(record)


def _grader_credits(grader: Judge, stories: Sequence[Story], endings: Iterable[str]) -> list[float]:
    """For each story: 1 if the grader prefers the ending to the reference, 0.5 for a tie, and otherwise 0.

    An ending that is empty, or too long for a judge, gets 0.
    """
    graded_indexes = []
    items = []
    for index, (story, ending) in enumerate(zip(stories, endings, strict=True)):
        text = clean(ending)
        if text and len(TOKEN.findall(text)) <= SENTENCE_TOKENS:
            graded_indexes.append(index)
            items.append((story, [text, story.ending or ""]))

    choices = (choice for choice in grader.choose_many(items) if isinstance(choice, Choice))
    credits = [0.0] * len(stories)
    for index, choice in zip(graded_indexes, choices, strict=True):
        if choice.tie:
            credits[index] = 0.5
        elif choice.choice == 1:
            credits[index] = 1.0
    return credits
