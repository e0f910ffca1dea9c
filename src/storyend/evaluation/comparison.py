"""Collects systems' outputs one by one, then scores them all the same way."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, zip_longest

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


class Comparison:
    """The systems that are compared on `task`. The paired tests are against the first that is added."""

    def __init__(self, task: Task[Record]) -> None:
        self.task = task
        self.systems: dict[str, Sequence[str]] = {}
        self.warnings: list[str] = []
        self._later_seeds: dict[str, list[Sequence[str]]] = {}
        self._seeded_names: dict[str, str] = {}  # from the name that was given to the one in `systems`

    def add(self, name: str, outputs: Sequence[str], *, warn: bool = True) -> str:
        """Adds a system's `outputs`, and returns its name, numbered if it was taken. `warn` checks for mistakes."""
        unique_name = name
        number = 1
        while unique_name in self.systems:
            number += 1
            unique_name = f"{name} ({number})"
        self.systems[unique_name] = outputs
        if warn:
            for warning in self.task.warnings(outputs):
                self._warn(f"{unique_name}: {warning}")
        return unique_name

    def add_given(self, name: str, outputs: Sequence[str], *, is_seed: bool) -> None:
        """Adds the outputs of another program. With `is_seed`, all those of one `name` are seeds of one system."""
        if is_seed and name in self._seeded_names:
            system = self._seeded_names[name]
            label = _run_label(system, len(self._runs(system)) + 1)
            if outputs in self._runs(system):
                self._warn(f"{label}: its outputs are those of an earlier seed, so the seeds seem to agree.")
            self._later_seeds.setdefault(system, []).append(outputs)
        else:
            label = self.add(name, outputs, warn=False)
            if is_seed:
                self._seeded_names[name] = label
        for warning in filter(None, [*self.task.warnings(outputs), self.task.order_warning(outputs)]):
            self._warn(f"{label}: {warning}")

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
        runs_by_system = [self._runs(name) for name in self.systems]
        runs_by_system += [[outputs] for outputs in floors.values()]
        all_runs = list(chain.from_iterable(runs_by_system))
        seeds = list(map(len, runs_by_system))
        all_scores = self.task.scores(all_runs, seeds)
        if grader:
            for scores, grades in zip(all_scores, self._grades(grader, all_runs, seeds), strict=True):
                scores.update(grades)

        rows = []
        for name, scores, runs in zip(names, all_scores, runs_by_system, strict=True):
            commonest = self.task.commonest(list(chain.from_iterable(runs)))
            rows.append(System(name, scores, tuple(runs[0]), commonest, len(runs)))
        system_count = len(self.systems)
        return Report(
            count=len(self.task.records),
            signature=self.task.signature(),
            systems=tuple(rows[:system_count]),
            floors=tuple(rows[system_count:]),
            warnings=tuple(self.warnings),
        )

    def save_items(self, sink: Sink, report: Report) -> None:
        """Writes one row for each item to `sink`: its id, story and references, each output, then each score."""
        records = self.task.records
        columns: dict[str, Sequence[object]] = {
            "id": [record_id(record, number) for number, record in enumerate(records, start=1)],
            "story": [_record_text(record) for record in records],
            "reference": self.task.references(),
        }
        other_endings = [record.other_endings for record in records if isinstance(record, Story)]
        for number, references in enumerate(zip_longest(*other_endings), start=2):
            columns[f"reference_{number}"] = references
        for name in self.systems:
            for number, outputs in enumerate(self._runs(name), start=1):
                label = _run_label(name, number)
                columns[f"{label} (system)" if label in columns else label] = outputs
        for system in report.systems:
            for key, score in system.metrics.items():
                if score.items:
                    columns[f"{system.name} {key}"] = [value if math.isfinite(value) else None for value in score.items]

        rows = zip(*columns.values(), strict=True)
        if sink.format in ("json", "jsonl"):
            sink.write_objects(dict(zip(columns, row, strict=True)) for row in rows)
        else:
            sink.write_table(list(columns), rows)

    def _runs(self, name: str) -> list[Sequence[str]]:
        return [self.systems[name], *self._later_seeds.get(name, ())]

    def _grades(self, grader: Judge, runs: Sequence[Sequence[str]], seeds: Sequence[int]) -> list[dict[str, Score]]:
        stories = [record for record in self.task.records if isinstance(record, Story)]
        credits_by_run = [_grader_credits(grader, stories, endings) for endings in runs]
        return score_systems(credits_by_run, GRADER_METRICS, seeds)

    def _warn(self, warning: str) -> None:
        self.warnings.append(warning)
        log.warning("%s", warning)


def _run_label(system: str, number: int) -> str:
    return system if number == 1 else f"{system} (seed {number})"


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
