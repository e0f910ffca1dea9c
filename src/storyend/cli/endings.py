"""`write`, `choose`, `review` and `explain`."""

from __future__ import annotations

import os
import re
import sys
from typing import Annotated, Any

from typer import Argument, Option

import storyend
from storyend.cli.console import progress_bar
from storyend.cli.flags import BASE, ENGINES, READING, RESUME, RUNNING, WRITING, given, output_flags, with_flags
from storyend.errors import StoryEndError

Story = Annotated[str | None, Argument(metavar="[STORY]", help="A story, in quotes; - reads one from standard input.")]
Endings = Annotated[list[str] | None, Option("--ending", "-e", metavar="TEXT", help="An ending; may be repeated.")]
EndingsFile = Annotated[
    str | None, Option("--input", "-i", metavar="FILE", help="Stories with endings; or with a STORY, one ending a row.")
]
_OTHERS = "a folder, hf:NAME, gguf:FILE, openai:MODEL or ollama:MODEL."
_OUTPUT = output_flags("text, jsonl, json, csv, tsv or xlsx")
_FILE_NAME = re.compile(r"\S+\.(csv|tsv|txt|jsonl?|xlsx?|docx|md|post|gz|xz|bz2)", re.IGNORECASE)


@with_flags(WRITING, _OUTPUT, RESUME, READING, RUNNING, BASE, ENGINES)
def write(
    story: Story = None,
    input: Annotated[str | None, Option("--input", "-i", metavar="FILE", help="A file of stories.")] = None,
    model: Annotated[
        str,
        Option(metavar="WRITER", envvar="STORYEND_WRITER", help=f"storyteller or another bundled writer, {_OTHERS}"),
    ] = "mgcn-dp",
    n: Annotated[int, Option("-n", "--n", metavar="N", help="How many different endings for each story.")] = 1,
    **flags: Any,
) -> None:
    """Write an ending for a story, or for each story of a file."""
    text = _story_text(story, flags)
    with progress_bar("writing", wanted=_shows_progress(input, flags)) as on_step:
        storyend.write_file(input, story=text, model=model, n=n, on_step=on_step, **given(**flags))


@with_flags(_OUTPUT, RESUME, READING, RUNNING, BASE, ENGINES)
def choose(
    story: Story = None,
    ending: Endings = None,
    input: EndingsFile = None,
    model: Annotated[str, Option(metavar="JUDGE", help=f"A bundled judge, {_OTHERS}")] = "logic",
    **flags: Any,
) -> None:
    """Choose the best of a story's endings."""
    _refuse_two_standard_inputs(story, input)
    text = _story_text(story, flags)
    with progress_bar("choosing", wanted=_shows_progress(input, flags)) as on_step:
        storyend.choose_file(input, story=text, endings=ending or None, model=model, on_step=on_step, **given(**flags))


@with_flags(_OUTPUT, RESUME, READING, RUNNING, BASE, ENGINES)
def review(
    story: Story = None,
    ending: Endings = None,
    input: EndingsFile = None,
    model: Annotated[
        str | None,
        Option(metavar="JUDGE", help=f"A bundled judge, {_OTHERS} Default: cross-encoder if installed, else logic."),
    ] = None,
    **flags: Any,
) -> None:
    """Say of each ending how well it fits, and what is wrong with it."""
    _refuse_two_standard_inputs(story, input)
    text = _story_text(story, flags)
    with progress_bar("reviewing", wanted=_shows_progress(input, flags)) as on_step:
        storyend.review_file(input, story=text, endings=ending or None, model=model, on_step=on_step, **given(**flags))


@with_flags(output_flags("text, json, svg or html"), {"encoding": READING["encoding"]}, RUNNING, ENGINES)
def explain(
    story: Annotated[str, Argument(metavar="STORY", help="A story, in quotes; - reads one from standard input.")],
    ending: Annotated[
        list[str] | None, Option("--ending", "-e", metavar="TEXT", help="May be repeated. Default: the writer's own.")
    ] = None,
    model: Annotated[str, Option(metavar="WRITER", help="The writer whose attention is shown.")] = "mgcn-dp",
    judge: Annotated[str, Option(metavar="NAME", help="The judge whose reasons are shown.")] = "logic",
    **flags: Any,
) -> None:
    """Give a verdict on a story's endings, and show how the models read the story."""
    text = _story_text(story, flags, remedy="Pass - as the STORY, and < {} after it.")
    options = {"output": "-", **given(**flags | {"encoding": None})}
    storyend.explain(text or "", ending, model=model, judge=judge, **options)


def _refuse_two_standard_inputs(story: str | None, input: str | None) -> None:
    if story == input == "-":
        raise StoryEndError("standard input cannot be both the STORY and --input. Name a file for one of them.")


def _story_text(story: str | None, flags: dict[str, Any], remedy: str = "Pass it as --input {}.") -> str | None:
    if story == "-":
        from storyend.files.texts import whole_text
        from storyend.storage.opening import Source

        return whole_text(Source(story, flags["encoding"]))
    if story and (os.path.isfile(story) or _FILE_NAME.fullmatch(story)):
        raise StoryEndError(f"{story} is the name of a file, not a story. {remedy.format(story)}")
    return story


def _shows_progress(input: str | None, flags: dict[str, Any]) -> bool:
    """A bar would tangle with results that go to the same terminal."""
    return input is not None and (flags["output"] is not None or not sys.stdout.isatty())
