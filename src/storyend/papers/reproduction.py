"""Makes a table: finds what is missing, runs the unfinished rows, and scores all the rows the same way."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from storyend.errors import StoryEndError, suggest
from storyend.evaluation.comparison import Comparison
from storyend.evaluation.tasks import TASKS, Task
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.papers.inputs import SOURCES
from storyend.papers.perplexity import are_paired, perplexities
from storyend.papers.publishing import FLOORS, publish, publish_cases
from storyend.papers.recipes import REFERENCE_ROWS
from storyend.papers.results import Record, Results
from storyend.papers.rows import DATA, Bench, Job
from storyend.records import Reproduced, Score, Story

log = logging.getLogger(__name__)

# Rows that were not asked for are still compared with the others, so their records must agree on these.
_COMPARABILITY_KEYS = ("test data", "budget")


class Reproduction:
    """One run of `reproduce`, for the recipe's table named `table`. `bench` has what all its rows share."""

    def __init__(self, bench: Bench, table: str) -> None:
        self.bench = bench
        self.table = table
        self.results = Results(bench.recipe.tables[table].results_folder(bench.out / "results"))
        self.row_names = bench.recipe.rows_of(table)

    def __call__(self, only: Sequence[str], seeds: int, cases: Sequence[int]) -> Reproduced:
        """Runs the rows named in `only`, or all if it is empty, and writes the table.

        Each trained row is run with `seeds` seeds. `cases` are the numbers of the stories for a table of endings.
        """
        jobs, lacking = self._runnable_jobs(only)
        task = self._task()
        if any(number > len(task.records) for number in cases):
            raise StoryEndError(f"the test set has {len(task.records)} stories. Pass --story with one of them, from 1.")
        trained_rows = [job.name for job in jobs if job.architecture]
        for seed in range(1, seeds):
            jobs += [Job(self.bench, name, seed) for name in trained_rows]

        pending = [job for job in jobs if not self._is_finished(job, task)]
        self._announce(jobs, pending)
        for job in pending:
            log.info("row %s, seed %d", job.name, job.seed)
            self._run(job, task)

        finished = [name for name in self.row_names if self._is_finished(Job(self.bench, name), task, strict=False)]
        self._compare(task, finished)
        self._compare_perplexities(finished)
        if self.bench.recipe.tables[self.table].shows:
            files = publish_cases(self.bench.recipe, self.table, self.results, task.records, cases, self.bench.out)
        else:
            files = publish(self.bench.recipe, self.table, self.results, self.bench.out)
        return Reproduced(self.table, tuple(finished), lacking, files)

    def _run(self, job: Job, task: Task[Story]) -> None:
        with self.results.journal(job.described(task)) as journal:
            record, outputs, losses = job.run(replace(task, journal=journal))
            if journal.resumed_rows:
                record["test minutes"] = None  # only the last part was timed
            scored: Record = {"signature": task.signature(), "figures": _figures_alone(task, outputs)}
            if losses:
                scored["perplexity"] = perplexities([losses])[0].to_dict()
            self.results.save(record | scored, outputs, losses)

    def _runnable_jobs(self, only: Sequence[str]) -> tuple[list[Job], dict[str, tuple[str, ...]]]:
        """A checked job for each row that can be run, and what each of the other rows lacks."""
        for name in only:
            if name not in self.row_names:
                raise StoryEndError(f"{self.table} has no row named {name}. {suggest(name, self.row_names)}")
        jobs = []
        lacking = {}
        for name in only or self.row_names:
            job = Job(self.bench, name)
            if needs := job.lacks():
                lacking[name] = tuple(needs)
            else:
                jobs.append(job)

        rows_by_need: dict[str, list[str]] = {}
        for name, row_needs in lacking.items():
            for need in row_needs:
                rows_by_need.setdefault(need, []).append(name)
        for need, names in rows_by_need.items():
            log.warning("left out: %s. They need %s", ", ".join(names), need)
        if not jobs:
            first_need = next(iter(rows_by_need))
            raise StoryEndError(f"no row of {self.table} has what it needs. Get {first_need}.")

        for job in jobs:
            job.check()
        return jobs, lacking

    def _task(self) -> Task[Story]:
        _, _, test_kind = DATA[self.bench.task]
        stories = list(Reading(self.bench.files[test_kind], ReadOptions(), references=True))
        return TASKS[self.bench.task](stories[: self.bench.recipe.tables[self.table].first], "story")

    def _is_finished(self, job: Job, task: Task[Story], *, strict: bool = True) -> bool:
        """Whether the job has a record. Raises if that record was made in a different way.

        Without `strict`, only the differences that make rows incomparable count.
        """
        record = self.results.record(job.name, job.seed)
        if record is None:
            return False
        expected = job.described(task)
        checked_keys = tuple(expected) if strict else _COMPARABILITY_KEYS
        for key in checked_keys:
            if record.get(key) != expected[key]:
                raise StoryEndError(
                    f"{self.bench.out} already has the row {job.name}, with different {key}. "
                    "Name a new folder with --out."
                )
        return True

    def _announce(self, jobs: Sequence[Job], pending: Sequence[Job]) -> None:
        uses_vectors = any("vectors" in self.bench.recipe.inputs(job.name) for job in pending)
        if uses_vectors and "vectors" not in self.bench.files:
            log.warning(
                "there are no word vectors, so rows train their own and score lower. Get %s", SOURCES["vectors"]
            )
        message = f"{len(jobs) - len(pending)} of {len(jobs)} runs are finished"
        if pending:
            minutes = sum(job.minutes for job in pending)
            duration = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{max(minutes, 2):.0f} minutes"
            message += f"; the other {len(pending)} will take roughly {duration} on one CPU core"
        log.info("%s", message)

    def _compare(self, task: Task[Story], finished: Sequence[str]) -> None:
        """Stores the floors' scores. If the paper's own model is finished, also stores paired tests against it."""
        reference_row = REFERENCE_ROWS[self.bench.task]
        if self.results.record(reference_row) is None:
            floors = {name: _figures_alone(task, outputs) for name, outputs in task.floors().items()}
        else:
            comparison = Comparison(task)
            comparison.systems = {name: self.results.outputs(name) for name in (reference_row, *finished)}
            report = comparison.report()
            for system in report.systems:
                record = self.results.record(system.name) or {}
                self.results.save(record | {"figures": _figures(system.metrics)})
            floors = {floor.name: _figures(floor.metrics) for floor in report.floors}
        self.results.save({"row": FLOORS[self.bench.task], "seed": 0, "signature": task.signature(), "floors": floors})

    def _compare_perplexities(self, finished: Sequence[str]) -> None:
        """Stores paired tests against the paper's own model, for the rows that split the endings as it does."""
        reference_row = REFERENCE_ROWS[self.bench.task]
        losses = {name: self.results.losses(name) for name in (reference_row, *finished)}
        if not losses[reference_row]:
            return
        paired = {name: row for name, row in losses.items() if are_paired(row, losses[reference_row])}
        for name, score in zip(paired, perplexities(list(paired.values())), strict=True):
            self.results.save((self.results.record(name) or {}) | {"perplexity": score.to_dict()})


def _figures(scores: Mapping[str, Score]) -> Record:
    """Scores as a record stores them."""
    return {name: score.to_dict() for name, score in scores.items()}


def _figures_alone(task: Task[Story], outputs: Sequence[str]) -> Record:
    """One system's scores, with no paired test."""
    (scores,) = task.scores([outputs])
    return _figures(scores)
