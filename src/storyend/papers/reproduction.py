"""Makes a table: finds what is missing, runs what is left, and scores all its rows alike."""

from __future__ import annotations

import logging
from collections.abc import Sequence

from storyend.errors import StoryEndError, suggest
from storyend.evaluation.comparison import Comparison
from storyend.evaluation.tasks import TASKS, Task
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.papers.inputs import SOURCES
from storyend.papers.publishing import FLOORS, publish, publish_cases
from storyend.papers.recipes import REFERENCE_ROWS
from storyend.papers.results import Record, Results
from storyend.papers.rows import DATA, Bench, Job
from storyend.records import Reproduced, System

log = logging.getLogger(__name__)


class Reproduction:
    def __init__(self, bench: Bench, table: str) -> None:
        self.bench, self.table = bench, table
        self.results = Results(bench.out / "results")
        self.names = bench.recipe.rows_of(table)

    def __call__(self, only: Sequence[str], seeds: int, cases: Sequence[int]) -> Reproduced:
        for name in only:
            if name not in self.names:
                raise StoryEndError(f"{self.table} has no row named {name}. {suggest(name, self.names)}")
        jobs = [Job(self.bench, name) for name in only or self.names]
        lacking = {job.name: lacks for job in jobs if (lacks := job.lacks())}
        for need in dict.fromkeys(need for lacks in lacking.values() for need in lacks):
            log.warning("left out: %s. They need %s", ", ".join(k for k in lacking if need in lacking[k]), need)
        jobs = [job for job in jobs if job.name not in lacking]
        if not jobs:
            raise StoryEndError(f"no row of {self.table} has what it needs. Get {next(iter(lacking.values()))[0]}.")
        for job in jobs:
            job.check()
        task = self._task()
        if any(number > len(task.records) for number in cases):
            raise StoryEndError(f"the test set has {len(task.records)} stories. Pass --story with one of them, from 1.")
        jobs += [Job(self.bench, job.name, seed) for seed in range(1, seeds) for job in jobs if job.architecture]
        left = [job for job in jobs if not self._finished(job, task)]
        self._announce(jobs, left)
        for job in left:
            log.info("row %s, seed %d", job.name, job.seed)
            record, outputs = job.run(task)
            self.results.save(record | self._figures(task, outputs), outputs)
        finished = [name for name in self.names if self._finished(Job(self.bench, name), task, strict=False)]
        self._compare(task, finished)
        if self.bench.recipe.tables[self.table].shows:
            files = publish_cases(self.bench.recipe, self.table, self.results, task.records, cases, self.bench.out)
        else:
            files = publish(self.bench.recipe, self.table, self.results, self.bench.out)
        return Reproduced(self.table, tuple(finished), {name: tuple(own) for name, own in lacking.items()}, files)

    def _task(self) -> Task:
        file = self.bench.files[DATA[self.bench.task][2]]
        return TASKS[self.bench.task](list(Reading(file, ReadOptions(), references=True)), "story")

    def _finished(self, job: Job, task: Task, *, strict: bool = True) -> bool:
        record = self.results.record(job.name, job.seed)
        if record is None:
            return False
        wanted = job.described(task)
        changed = [key for key in (wanted if strict else ("test data", "budget")) if record.get(key) != wanted[key]]
        if changed:
            raise StoryEndError(
                f"{self.bench.out} holds the row {job.name} with other {changed[0]}. Name a new folder with --out."
            )
        return True

    def _announce(self, jobs: Sequence[Job], left: Sequence[Job]) -> None:
        if "vectors" not in self.bench.files and any("vectors" in self.bench.recipe.inputs(job.name) for job in left):
            log.warning(
                "there are no word vectors, so rows learn their own, and score lower. Get %s", SOURCES["vectors"]
            )
        minutes = sum(job.minutes for job in left)
        time = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{max(minutes, 2):.0f} minutes"
        estimate = f"; the other {len(left)} will take roughly {time} on one processor core" if left else ""
        log.info("%d of %d runs are finished%s", len(jobs) - len(left), len(jobs), estimate)

    def _figures(self, task: Task, outputs: Sequence[str]) -> Record:
        (scores,) = task.scores([outputs])
        return {"signature": task.signature(), "figures": System("", scores).to_dict()["metrics"]}

    def _compare(self, task: Task, finished: Sequence[str]) -> None:
        """Adds each row's paired test against the paper's own model, where that is finished, and the floors."""
        reference = REFERENCE_ROWS[self.bench.task]
        tested = self.results.record(reference) is not None
        comparison = Comparison(task)
        comparison.systems = {name: self.results.outputs(name) for name in [reference] * tested + list(finished)}
        report = comparison.report()
        for system in report.systems if tested else ():
            self.results.save((self.results.record(system.name) or {}) | {"figures": system.to_dict()["metrics"]})
        floors = {floor.name: floor.to_dict()["metrics"] for floor in report.floors}
        if not tested:
            floors = {name: self._figures(task, outputs)["figures"] for name, outputs in task.floors().items()}
        self.results.save({"row": FLOORS[self.bench.task], "seed": 0, "signature": report.signature, "floors": floors})
