"""Uploaded files, which get their endings or reviews in the background, and are kept until newer ones replace them."""

from __future__ import annotations

import logging
import re
import secrets
import threading
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from storyend.api.common import split_options
from storyend.api.files import UnfinishedStories, write_file
from storyend.api.reviewing import review_file
from storyend.errors import StoryEndError
from storyend.files.reading import Reading
from storyend.files.results import written_summary
from storyend.records import BadRow, Written
from storyend.render.terminal import visible
from storyend.web.batching import Busy
from storyend.web.pool import Served
from storyend.web.schemas import Progress, SkippedRow
from storyend.web.threads import UPLOAD_THREAD

log = logging.getLogger(__name__)
# Nothing compressed, which could unpack to any size.
_SUFFIXES = (".xlsx", ".xls", ".csv", ".tsv", ".docx", ".txt", ".md", ".json", ".jsonl")
_WAITING, _KEPT, _WARNINGS = 4, 16, 12


def checked_name(name: str) -> str:
    """An uploaded file's name, without its folders."""
    name = visible(re.split(r"[/\\]", name)[-1])
    if Path(name).suffix.lower() not in _SUFFIXES:
        raise StoryEndError(f"{name} is not a kind of file that can be uploaded. Save it as {', '.join(_SUFFIXES)}.")
    return name


def without_place(error: str, reading: Reading, number: int) -> str:
    """A bad row's error, for a list that gives the row's number itself."""
    return error.removeprefix(f"{reading.name}, {reading.table.unit} {number}: ")


class Job:
    def __init__(self, name: str, task: Literal["write", "review"] = "write") -> None:
        name = checked_name(name)
        stem, suffix = Path(name).stem, Path(name).suffix.lower()
        self.progress = Progress(secrets.token_urlsafe(16), name, "waiting", 0, None, [], None)
        self.folder = TemporaryDirectory(prefix="storyend-", ignore_cleanup_errors=True)
        self.input = Path(self.folder.name, f"stories{suffix}")
        self.output = Path(self.folder.name, f"endings{suffix if suffix in ('.csv', '.tsv') else '.xlsx'}")
        self.task = task
        self.download_name = f"{stem}-{'reviewed' if task == 'review' else 'endings'}{self.output.suffix}"
        self.dropped = False

    def run(self, served: Served, options: dict[str, Any]) -> None:
        progress = self.progress
        try:
            self._step(0, None)
            progress.state = "running"
            with _Notes(self).in_place_of_the_log():
                if self.task == "review":
                    self._review(served, options)
                else:
                    self._write(served, options)
            progress.state = "done"
        except (StoryEndError, CancelledError) as error:
            progress.error = self.worded(str(error))
            progress.state = "failed"
        except Exception as error:
            # Without its message, which may quote a row.
            frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
            log.error("an upload failed with %s:\n%s", type(error).__name__, frames)
            progress.error = (
                f"the server failed while it worked on {progress.name}. Try again, or see the server's log."
            )
            progress.state = "failed"
        finally:
            self.input.unlink(missing_ok=True)

    def _write(self, writer: Served, options: dict[str, Any]) -> None:
        options = writer.write_options(options)
        unfinished: Sequence[Written] = ()
        try:
            write_file(
                self.input, output=self.output, model=writer.writer(), skip_bad=True, on_step=self._step, **options
            )
        except UnfinishedStories as error:  # raised once the other stories' endings are in the file
            self.progress.warnings.insert(0, self.worded(str(error)))
            unfinished = error.results
        self._summarise(options, unfinished)

    def _review(self, judge: Served, options: dict[str, Any]) -> None:
        count = review_file(self.input, output=self.output, model=judge.judge(), on_step=self._step, **options)
        self.progress.skipped = count.not_reviewed
        self.progress.summary = f"{count}."

    def _summarise(self, options: dict[str, Any], unfinished: Sequence[Written]) -> None:
        read_options = split_options(options | {"skip_bad": True})[0]
        reading = Reading(self.input, read_options, stories_only=True)
        reasons = {(result.id, result.story.sentences): result.warnings[-1] for result in unfinished}
        skipped = []
        for record, row in zip(reading.records(announce=False), reading.table.rows(), strict=True):
            self._step(self.progress.done, self.progress.total)
            if isinstance(record, BadRow):
                skipped.append(SkippedRow(row.number, without_place(record.error, reading, row.number)))
            elif reason := reasons.get((record.id, record.sentences)):
                skipped.append(SkippedRow(row.number, reason))
        self.progress.unit = reading.table.unit
        self.progress.skipped, self.progress.skipped_rows = len(skipped), skipped
        written = written_summary(replace(reading.tally, bad_rows=len(skipped)))
        self.progress.summary = f"{written}. Read {reading.summary()}."

    def worded(self, message: str) -> str:
        return message.replace(str(self.input), self.progress.name).replace(str(self.output), self.download_name)

    def drop(self) -> None:
        self.dropped = True
        self.folder.cleanup()

    def _step(self, done: int, total: int | None) -> None:
        if self.dropped:
            raise CancelledError
        self.progress.done, self.progress.total = done, total


class _Notes(logging.Handler):
    """What the command would print as warnings, such as a skipped row, goes to the page instead."""

    def __init__(self, job: Job) -> None:
        super().__init__(logging.WARNING)
        self.job, self.thread = job, threading.get_ident()
        self._counts: Counter[bool] = Counter()

    @contextmanager
    def in_place_of_the_log(self) -> Iterator[None]:
        """The notes quote the upload's rows, so no other handler gets them, be it the command's or a program's."""
        package = logging.getLogger("storyend")
        others = [*package.handlers, *logging.getLogger().handlers]
        for handler in others:
            handler.addFilter(self._is_from_another_thread)
        package.addHandler(self)
        try:
            yield
        finally:
            package.removeHandler(self)
            for handler in others:
                handler.removeFilter(self._is_from_another_thread)

    def _is_from_another_thread(self, record: logging.LogRecord) -> bool:
        return record.thread != self.thread

    def emit(self, record: logging.LogRecord) -> None:
        if self._is_from_another_thread(record):
            return
        message = self.job.worded(record.getMessage())
        is_skip = message.startswith("skipped ")  # counted apart, so that many skipped rows hide no other warning
        self._counts[is_skip] += 1
        if self._counts[is_skip] <= _WARNINGS:
            self.job.progress.warnings.append(message)


class Uploads:
    def __init__(self) -> None:
        self.jobs: dict[str, Job] = {}
        self._worker = ThreadPoolExecutor(1, thread_name_prefix=UPLOAD_THREAD)

    def require_room(self) -> None:
        if sum(job.progress.state == "waiting" for job in self.jobs.values()) >= _WAITING:
            raise Busy

    def start(self, job: Job, served: Served, options: dict[str, Any]) -> None:
        self.require_room()
        over = [key for key, other in self.jobs.items() if other.progress.state in ("done", "failed")]
        for key in over[:-_KEPT]:
            self.jobs.pop(key).drop()
        job.progress.model = served.name
        self.jobs[job.progress.id] = job
        self._worker.submit(job.run, served, options)

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)
        for job in self.jobs.values():
            job.drop()
