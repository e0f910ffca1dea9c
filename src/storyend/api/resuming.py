"""What a command needs for `--resume`: a journal beside its output, and a fingerprint of what its results depend on."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata

from storyend.api.common import listed
from storyend.errors import StoryEndError
from storyend.keywords import flag_of
from storyend.records import Story
from storyend.settings import Settings
from storyend.sources.base import LoadOptions
from storyend.sources.table import model_files
from storyend.storage.atomic import PARTIAL, is_device, open_descriptor, remove_drafts
from storyend.storage.journal import JOURNAL, Fingerprint, Journal, open_journal
from storyend.storage.opening import STDIN, FileName

_LARGEST_HASHED = 256 * 2**20  # bytes; a larger file, such as a GGUF model, is known by its size and its date


@contextmanager
def resumable(
    command: str,
    outputs: Sequence[FileName | None],
    *,
    resume: bool,
    inputs: Iterable[FileName],
    models: Mapping[str, object],
    options: Mapping[str, object],
    story: Story | None = None,
) -> Iterator[Journal | None]:
    """Yields the journal for `as_writer` and `as_judge`, or `None` if no output is a file.

    Open the sinks inside this block, so that the journal is removed only once they are whole.

    Args:
        command: The command's name.
        outputs: Where the command writes. The journal is kept beside the first that is a file.
        resume: Whether to go on with an interrupted run.
        inputs: The files that the command reads.
        models: Each model, or list of models, as the caller gave it, by its keyword.
        options: The other values that the results depend on, by their keywords. See `result_options`.
        story: The one story, if the inputs hold only its endings.
    """
    files = [output for output in outputs if output is not None and _is_file_output(output)]
    if not files:
        if resume:
            raise StoryEndError("--resume goes on with an interrupted output file. Pass --output FILE too.")
        yield None
        return
    fingerprint = _fingerprint(command, inputs, models, options)
    if story is not None:
        fingerprint = {**fingerprint, "the story": list(story.sentences)}
    with open_journal(files[0], fingerprint, resume=resume) as journal:
        for file in files:
            remove_drafts(file)
        yield journal


def result_options(loading: LoadOptions, *settings: Settings) -> dict[str, object]:
    """The options that results depend on.

    Those for reaching a server are not among them: they may hold a password, and changing them is often the remedy
    for what stopped the run.
    """
    options: dict[str, object] = {"device": loading.device, "precision": loading.precision, "base": loading.base}
    options["plugin"] = sorted(loading.plugins) or None
    for group in settings:
        # An option that is given may act otherwise than its default does: `--temperature` makes a chat model sample.
        options |= group.model_dump(mode="json", exclude_unset=True)
    if options.get("n") == 1:  # the command always gives it
        del options["n"]
    return options


def refuse_resume_of_one_story(resume: bool) -> None:
    if resume:
        raise StoryEndError("--resume goes on with a file of stories, and this is one story. Leave it out.")


def _is_file_output(output: FileName) -> bool:
    return output != STDIN and not is_device(output) and open_descriptor(output) is None


def _fingerprint(
    command: str, inputs: Iterable[FileName], models: Mapping[str, object], options: Mapping[str, object]
) -> Fingerprint:
    fingerprint: dict[str, object] = {"the command": command, "storyend's version": metadata.version("storyend")}
    all_model_files: list[FileName] = []
    for keyword, given in models.items():
        names = [_model_name(model) for model in listed(given)]
        fingerprint[f"--{keyword}"] = ", ".join(names) or None
        all_model_files += model_files(*names)
    fingerprint["a model's files"] = _digest(sorted(all_model_files, key=os.fspath))
    fingerprint["the input"] = _digest(file for file in inputs if file not in all_model_files)
    for keyword, value in options.items():
        fingerprint[flag_of(keyword)] = value
    return {name: value for name, value in fingerprint.items() if value is not None}


def _model_name(model: object) -> str:
    """Of a name or a folder, of a loaded model, or of a function."""
    if isinstance(model, str | os.PathLike):
        return os.fsdecode(model)
    return str(getattr(model, "name", None) or getattr(model, "__name__", type(model).__name__))


def _digest(files: Iterable[FileName]) -> str:
    digest = hashlib.sha256()
    for file in files:
        # Reading a pipe would empty it. A journal or a draft stands here if the output is in a model's folder.
        if not os.path.isfile(file) or os.fspath(file).endswith((JOURNAL, PARTIAL)):
            continue
        with suppress(OSError), open(file, "rb") as stream:  # whatever needs the file says why it cannot be read
            status = os.fstat(stream.fileno())
            if status.st_size > _LARGEST_HASHED:
                digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
            else:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16]
