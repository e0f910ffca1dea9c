"""`quiz`."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Option

import storyend
from storyend.cli.console import progress_bar
from storyend.cli.flags import BASE, ENGINES, READING, RUNNING, WRITING, given, output_flags, with_flags

_OUTPUT = output_flags("text, html, gift, csv, tsv, xlsx, jsonl or json")
_BANS = {name: WRITING[name] for name in ("ban", "for_children")}
_MODEL_HELP = "The chat model that writes wrong endings, or rules. Default: storyteller if it is installed."
_JUDGE_HELP = "It must prefer the right ending. Default: cross-encoder if it is installed, else logic."


@with_flags(_BANS, _OUTPUT, READING, RUNNING, BASE, ENGINES)
def quiz(
    input: Annotated[str, Option("--input", "-i", metavar="FILE", help="A file of finished stories.")],
    choices: Annotated[int | None, Option(metavar="2..4", help="The endings of an item (default: 2).")] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Another seed gives another quiz (default: 0).")] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The sheet's heading.")] = None,
    model: Annotated[str | None, Option(metavar="WRITER", help=_MODEL_HELP)] = None,
    judge: Annotated[str | None, Option(metavar="NAME", help=_JUDGE_HELP)] = None,
    margin: Annotated[float | None, Option(metavar="M", help="The right ending's minimum lead (default: 0.5).")] = None,
    **flags: Any,
) -> None:
    """Make "pick the right ending" items from finished stories."""
    options = given(choices=choices, seed=seed, title=title, model=model, judge=judge, margin=margin, **flags)
    with progress_bar("making the quiz") as on_step:
        storyend.quiz(input, on_step=on_step, **{"output": "-", **options})
