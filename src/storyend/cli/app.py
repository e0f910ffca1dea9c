"""Puts the commands together, and turns every failure into a line and an exit status."""

from __future__ import annotations

import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from typing import Annotated

import typer

import storyend
from storyend.cli import data, endings, papers, quizzes, research, serving
from storyend.cli.console import say, showing_notes
from storyend.errors import StoryEndError
from storyend.web.threads import MODEL_THREAD, UPLOAD_THREAD

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})
_USING = (endings.write, endings.choose, endings.review, endings.explain, quizzes.quiz, serving.serve)
for command in (*_USING, research.evaluate, research.train, papers.reproduce, data.split, data.check, data.models):
    app.command()(command)
app.add_typer(papers.rate, name="rate")


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
    debug: Annotated[
        bool, typer.Option("--debug", help="Show the traceback of an error. It may stand anywhere.")
    ] = False,
) -> None:
    """Write, choose and score the endings of short stories."""
    if version:
        print(f"storyend {storyend.__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: Sequence[str]) -> int:
    """The exit status: 0 done; 2 wrong usage or bad input; 1 anything else."""
    try:
        with showing_notes():
            status = app([word for word in arguments if word != "--debug"], "storyend", standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python's own last flush must not complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if "--debug" in arguments:
            traceback.print_exc()
        return _report(error)
    if status:
        say("stopped")
    return 1 if status else 0


def _report(error: Exception) -> int:
    notes = "".join(f" {note}" for note in getattr(error, "__notes__", ()))  # such as how to resume
    if isinstance(error, StoryEndError):
        say(f"error: {error}{notes}")
        return 2
    if isinstance(error, typer.TyperException):
        command = getattr(getattr(error, "ctx", None), "command_path", "storyend")
        say(f"error: {error.format_message().rstrip('.')}. See `{command} --help`.")
        return 2
    say(f"error: {type(error).__name__}: {str(error)[:300]}. Pass --debug for the traceback.{notes}")
    return 1


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Unwinding removes an unfinished output, which the default handler would leave behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = run(sys.argv[1:])
    if any(thread.name.startswith((MODEL_THREAD, UPLOAD_THREAD)) for thread in threading.enumerate()):
        # A server has stopped while a model was at work. Nobody waits for the result, and the thread cannot be stopped.
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)
