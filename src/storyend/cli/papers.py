"""`reproduce` and `rate`."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Argument, Option, Typer

import storyend
from storyend.cli.console import progress_bar, say
from storyend.cli.flags import ENGINES, READING, RUNNING, WRITING, given, output_flags, with_flags
from storyend.cli.research import Baselines, Models, OutputColumn, Outputs, setting
from storyend.render.terminal import visible

rate = Typer(help="Have people rate endings, blind, as MGCN-DP's paper did.")


@with_flags({name: RUNNING[name] for name in ("device", "plugin")})
def reproduce(
    table: Annotated[
        str,
        Argument(
            metavar="TABLE", help="writers, ablations, relations, encoders, chat, cases, judges or judge-ablations."
        ),
    ],
    data: Annotated[str, Option(metavar="DIR", help="The downloads, under any names.")],
    out: Annotated[str, Option(metavar="DIR", help="Gets the runs and the table. Name it again to go on.")],
    budget: Annotated[str, Option(metavar="cpu|long|paper", help="The paper's sizes need a GPU.")] = "cpu",
    only: Annotated[list[str] | None, Option(metavar="ROW", help="Run this row alone; may be repeated.")] = None,
    seeds: Annotated[int, Option(metavar="N", help="Train each row this many times.")] = 1,
    recipe: Annotated[str | None, Option(metavar="FILE", help="Rows of your own, in TOML.")] = None,
    story: Annotated[list[int] | None, Option(metavar="N", help="A test story for cases; may be repeated.")] = None,
    set: Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="A setting for every trained row.")] = None,
    **flags: Any,
) -> None:
    """Train and score every row of one of the papers' tables."""
    options = given(only=only, recipe=recipe, story=story, set=dict(map(setting, set or ())), **flags)
    with progress_bar("reproducing") as on_step:
        made = storyend.reproduce(table, data=data, out=out, budget=budget, seeds=seeds, on_step=on_step, **options)
    with open(made.files[0], encoding="utf-8") as markdown:
        print(markdown.read(), end="")
    say(f"wrote {', '.join(made.files)}")


@rate.command()
@with_flags(WRITING, READING, RUNNING, ENGINES)
def sheet(
    data: Annotated[str, Option(metavar="FILE", help="Stories with endings.")],
    out: Annotated[str, Option(metavar="DIR", help="A new folder, for the sheets and the key.")],
    model: Models = None,
    outputs: Outputs = None,
    output_column: OutputColumn = None,
    baselines: Baselines = False,
    reference: Annotated[bool, Option("--reference", help="Have the stories' own endings rated too.")] = False,
    stories: Annotated[int, Option(metavar="N", help="How many stories are drawn.")] = 100,
    raters: Annotated[int, Option(metavar="N", help="How many sheets are made.")] = 5,
    **flags: Any,
) -> None:
    """Make a blind, shuffled sheet for each rater, and a key."""
    from storyend.api.systems import name_and_file

    systems = {"model": model, "outputs": [name_and_file(text) for text in outputs or ()], "baselines": baselines}
    options = given(
        reference=reference, stories=stories, raters=raters, output_column=output_column, **systems, **flags
    )
    with progress_bar("writing") as on_step:
        *sheets, key = storyend.rate_sheet(data, out=out, on_step=on_step, **options)
    print("\n".join(map(visible, sheets)))
    say(f"give each rater one sheet, and keep {key} from them")


@rate.command()
@with_flags(output_flags("text, json, markdown or latex"))
def report(
    sheets: Annotated[list[str], Argument(metavar="SHEET...", help="The filled sheets, or their folder.")],
    key: Annotated[str | None, Option(metavar="FILE", help="Default: key.json beside the sheets.")] = None,
    **flags: Any,
) -> None:
    """Give the Gram and Logic columns of filled sheets, with intervals, agreement and paired tests."""
    storyend.rate_report(sheets, key=key, **{"output": "-", **given(**flags)})
