"""The finished rows of a run, kept in a file beside its output until the output is whole.

The file is JSON Lines. Each run appends a header with its fingerprint, and then each result as it comes, with a key.
"""

from __future__ import annotations

import hashlib
import json
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import Any, Generic, Literal, Protocol, TypeVar

from storyend.errors import StoryEndError
from storyend.records import Story
from storyend.storage.atomic import cannot_write, name_digest, replaceable_path
from storyend.storage.opening import FileName
from storyend.wording import count_of

log = logging.getLogger(__name__)

JOURNAL = ".unfinished.jsonl"
_HEADER = "storyend_run"
_LONGEST_NAME = 255  # bytes

Row = Mapping[str, Any]
# All that a run's results depend on, as JSON values, under the names that a refusal shows.
Fingerprint = Mapping[str, object]


class Recordable(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


Result = TypeVar("Result", bound=Recordable)


class Journal:
    """An open journal, from `open_journal`. Any thread may add rows."""

    def __init__(self, path: Path, file: FileIO) -> None:
        self.path = path
        self.resumed_rows: dict[str, Row] = {}
        self.new_row_count = 0
        self._file = file
        self._pass_count = 0
        self._lock = threading.Lock()

    def next_pass(self, restore: Callable[[Story, Row], Result]) -> Pass[Result]:
        """For one model's pass over the stories. `restore` makes a result from its story and its `to_dict()`."""
        self._pass_count += 1
        return Pass(self, self._pass_count, restore)

    def add_rows(self, rows: Sequence[Row]) -> None:
        with self._lock:
            if self._file.closed:  # a request to a server may outlast the run that sent it
                return
            self.append(rows)
            self.new_row_count += sum(row["key"] not in self.resumed_rows for row in rows)

    def append(self, entries: Sequence[Row]) -> None:
        """Writes all of the lines or none. The file has no buffer, so they outlast a kill."""
        lines = [json.dumps(entry, ensure_ascii=False, default=float) + "\n" for entry in entries]
        unwritten = "".join(lines).encode(errors="backslashreplace")
        size = self._file.seek(0, os.SEEK_END)
        try:
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(size)
            raise StoryEndError(f"{self.path} cannot be written ({error.strerror}). Make room on its disk.") from error

    def close(self) -> None:
        with self._lock:
            self._file.close()


@dataclass(frozen=True)
class Pass(Generic[Result]):
    """One model's results, by each story's place among the stories."""

    journal: Journal
    number: int
    restore: Callable[[Story, Row], Result]

    def replay_or_run(
        self, work: Callable[[Sequence[Story]], Sequence[Result]], stories: Mapping[int, Story]
    ) -> Sequence[Result]:
        """A batch is replayed whole or run whole, because a score's last digits depend on the rest of its batch."""
        keys = [self._key(place, story) for place, story in stories.items()]
        rows = self.journal.resumed_rows
        if all(key in rows for key in keys):
            return [self.restore(story, rows[key]) for key, story in zip(keys, stories.values(), strict=True)]
        results = work(list(stories.values()))
        self.journal.add_rows([result.to_dict() | {"key": key} for key, result in zip(keys, results, strict=True)])
        return results

    def _key(self, place: int, story: Story) -> str:
        digest = hashlib.sha256(json.dumps([story.sentences, story.candidates]).encode()).hexdigest()
        return f"{self.number}-{place}-{digest[:12]}"


@dataclass
class _EarlierRun:
    fingerprint: Fingerprint
    rows: dict[str, Row]


@contextmanager
def open_journal(output: FileName, fingerprint: Fingerprint, *, resume: bool | Literal["always"]) -> Iterator[Journal]:
    """Yields the output's journal, and removes it if the block ends well. Else it says how to go on.

    Args:
        output: The file that the run writes.
        fingerprint: What the results depend on. It is stored, so it must hold no secret.
        resume: Whether to replay an earlier run's rows. Without it, they stay in the file until the output is whole.
            `"always"` is for a command without `--resume`: it replays any rows that have this fingerprint.
    """
    path = _journal_path(output)
    with _open_locked(path, output) as file:
        earlier_runs = _read_runs(path, file)
        journal = Journal(path, file)
        if resume == "always":
            journal.resumed_rows = _matching_rows(earlier_runs, fingerprint)
        elif resume:
            journal.resumed_rows = _rows_to_resume(path, earlier_runs, fingerprint)
        elif earlier_runs:
            log.warning(
                "%s has the finished rows of an interrupted run. This run starts again, and removes that file at its "
                "end. To use those rows, stop this run and pass --resume.",
                path,
            )
        try:
            journal.append([{_HEADER: fingerprint}])  # which also finds a full disk before any work is done
            yield journal
        except BaseException as error:
            journal.close()
            if kept_count := len(journal.resumed_rows) + journal.new_row_count:
                _say_how_to_go_on(error, path, kept_count, how="again" if resume == "always" else "with --resume")
            elif not earlier_runs:
                path.unlink(missing_ok=True)
            raise
        journal.close()
        path.unlink(missing_ok=True)


def _journal_path(output: FileName) -> Path:
    replaceable_path(output)
    path = Path(output)
    if len(os.fsencode(path.name + JOURNAL)) > _LONGEST_NAME:
        return path.with_name(name_digest(path) + JOURNAL)
    return path.with_name(path.name + JOURNAL)


def _open_locked(path: Path, output: FileName) -> FileIO:
    # The rows are as private as the output that they will replace.
    mode = os.stat(output).st_mode & 0o666 if os.path.exists(output) else 0o666
    if os.path.islink(path):
        raise _not_a_journal(path)
    try:
        file = FileIO(path, "a+", opener=lambda name, flags: os.open(name, flags, mode))
    except OSError as error:
        raise cannot_write(path if os.path.exists(path) else output, error) from error
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            file.close()
            raise StoryEndError(f"another run is writing {output}. Wait for it, or name another output.") from error
        except OSError:
            pass  # some network file systems have no locks
    return file


def _read_runs(path: Path, file: FileIO) -> list[_EarlierRun]:
    """The runs that finished any row. A line that a kill cut short is removed, and its row will be done again."""
    file.seek(0)
    content = file.readall()
    header_start = f'{{"{_HEADER}":'.encode()
    if not header_start.startswith(content[: len(header_start)]):
        raise _not_a_journal(path)
    file.truncate(content.rfind(b"\n") + 1)

    runs: list[_EarlierRun] = []
    for line in content.split(b"\n")[:-1]:
        try:
            entry = json.loads(line)
        except ValueError:
            continue
        if isinstance(entry, dict) and _HEADER in entry:
            runs.append(_EarlierRun(entry[_HEADER], {}))
        elif isinstance(entry, dict) and "key" in entry and runs:
            runs[-1].rows[entry["key"]] = entry
    return [run for run in runs if run.rows]


def _not_a_journal(path: Path) -> StoryEndError:
    return StoryEndError(f"{path} is in the way: storyend keeps a run's rows there. Move it, or name another output.")


def _rows_to_resume(path: Path, runs: Sequence[_EarlierRun], fingerprint: Fingerprint) -> dict[str, Row]:
    if not runs:
        log.info("there is no interrupted run to resume, so this one starts from the first row")
        return {}
    rows = _matching_rows(runs, fingerprint)
    if not rows:
        differences = "; ".join(_differences(runs[-1].fingerprint, fingerprint))
        raise StoryEndError(
            f"the run in {path} cannot be resumed: {differences}. "
            "Give the same input and options as then, or leave --resume out to start again."
        )
    log.info("resuming after %s in %s", count_of(len(rows), "finished row"), path)
    return rows


def _matching_rows(runs: Sequence[_EarlierRun], fingerprint: Fingerprint) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for run in runs:
        if not _differences(run.fingerprint, fingerprint):
            rows.update(run.rows)
    return rows


def _differences(before: Fingerprint, now: Fingerprint) -> list[str]:
    differences = []
    for name in {**before, **now}:
        if json.dumps(before.get(name), sort_keys=True) == json.dumps(now.get(name), sort_keys=True):
            continue
        if name.startswith("-"):
            differences.append(f"{name} was {_shown(before.get(name))}, and is now {_shown(now.get(name))}")
        else:
            differences.append(f"{name} changed")
    return differences


def _shown(value: object) -> str:
    return "not given" if value is None else json.dumps(value, ensure_ascii=False)


def _say_how_to_go_on(error: BaseException, path: Path, kept_count: int, *, how: str) -> None:
    advice = f"{path} keeps {count_of(kept_count, 'finished row')}. To go on, run the same command {how}."
    if isinstance(error, Exception):
        error.add_note(advice)
    else:  # Ctrl-C has no message to carry it
        log.warning("%s", advice)
