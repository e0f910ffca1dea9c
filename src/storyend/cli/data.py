"""`check`, `split` and `models`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument, Option

import storyend
from storyend.cli.flags import READING, output_flags, with_flags
from storyend.errors import StoryEndError
from storyend.render.terminal import checked_lines, model_lines, visible

Files = Annotated[list[str], Argument(metavar="FILE...")]
_OUTPUT = output_flags("text or json")


@with_flags(_OUTPUT, READING)
def check(files: Files, **flags: Any) -> None:
    """Say what a file holds and what is odd about it, and which stories two files share."""
    output, format = flags.pop("output"), flags.pop("format")
    checked = storyend.check(files, **flags)
    _show(checked.to_dict(), checked_lines(checked), output, format, files)
    bad = [row for file in checked.files for row in file.bad_rows]
    if bad and not flags["skip_bad"]:
        raise StoryEndError(f"{bad[0]} Bad rows in all: {len(bad)}; --skip-bad leaves them out.")


@with_flags(READING)
def split(
    files: Files,
    out: Annotated[str, Option(metavar="DIR", help="Gets train.csv, validation.csv and test.csv.")],
    **flags: Any,
) -> None:
    """Make the standard train, validation and test sets of the official ROCStories downloads."""
    for part, count in storyend.split(files, out=out, **flags).items():
        print(visible(f"{out}/{part}.csv: {count} stories"))


@with_flags(_OUTPUT)
def models(**flags: Any) -> None:
    """List the bundled models, and the architectures that can be trained."""
    infos = storyend.list_models()
    _show(list(map(asdict, infos)), model_lines(infos), flags["output"], flags["format"])


def _show(data: Any, lines: Iterable[str], output: str | None, format: str | None, inputs: Sequence[str] = ()) -> None:
    from storyend.files.sinks import open_sink

    with open_sink(output, format, ("text", "json"), inputs) as sink:
        if sink.format == "json":
            sink.write_object(data)
        else:
            sink.write_lines(lines)
