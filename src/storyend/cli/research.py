"""`evaluate` and `train`."""

from __future__ import annotations

import os
import tomllib
from typing import Annotated, Any

from typer import Argument, Option

import storyend
from storyend.cli.console import progress_bar, say
from storyend.cli.flags import BASE, ENGINES, READING, RESUME, RUNNING, WRITING, given, output_flags, with_flags
from storyend.errors import StoryEndError

Models = Annotated[list[str] | None, Option(metavar="NAME", help="A model to run; may be repeated.")]
Outputs = Annotated[
    list[str] | None, Option(metavar="[NAME=]FILE", help="A system's endings or choices; may be repeated.")
]
OutputColumn = Annotated[str | None, Option(metavar="NAME", help="Which column of --outputs to read.")]
Baselines = Annotated[bool, Option("--baselines", help="Add the papers' systems, on the standard test set.")]


@with_flags(WRITING, output_flags("text, json, markdown or latex"), RESUME, READING, RUNNING, BASE, ENGINES)
def evaluate(
    data: Annotated[str, Option(metavar="FILE", help="Stories with endings, cloze items, NLI pairs or a treebank.")],
    model: Models = None,
    outputs: Outputs = None,
    output_column: OutputColumn = None,
    baselines: Baselines = False,
    metric: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Add meteor, rouge1, rouge2, cider, chrf, bertscore, perplexity, fit or package.module:function; "
            "may be repeated.",
        ),
    ] = None,
    convention: Annotated[str, Option(metavar="story|whitespace|13a", help="How text is cut into tokens.")] = "story",
    items: Annotated[str | None, Option(metavar="FILE", help="Save each item's outputs and scores.")] = None,
    grader: Annotated[
        str | None, Option(metavar="JUDGE", help="Add how often this judge prefers an ending to the reference.")
    ] = None,
    swap_stories: Annotated[
        bool, Option("--swap-stories", help="Give each cloze item another's story, to see what style alone is worth.")
    ] = False,
    **flags: Any,
) -> None:
    """Score models and files of outputs alike, beside floors that need no model.

    Files of outputs under the same NAME are seeds of one system.
    """
    from storyend.api.systems import name_and_file

    with progress_bar("scoring", wanted=bool(model) or not outputs) as on_step:
        storyend.evaluate(
            data,
            model=model,
            outputs=[name_and_file(text) for text in outputs or ()],
            output_column=output_column,
            baselines=baselines,
            metric=metric or (),
            convention=convention,
            items=items,
            grader=grader,
            swap_stories=swap_stories,
            on_step=on_step,
            **{"output": "-", **given(**flags)},
        )


@with_flags(READING, RUNNING)
def train(
    architecture: Annotated[str, Argument(metavar="ARCHITECTURE", help="See `storyend models`; or module:Class.")],
    train: Annotated[list[str], Option(metavar="FILE", help="What to train on; may be repeated.")],
    out: Annotated[str, Option(metavar="DIR", help="A new folder for the checkpoint.")],
    validation: Annotated[str | None, Option(metavar="FILE", help="Default: a part of --train is held out.")] = None,
    from_: Annotated[str | None, Option("--from", metavar="MODEL", help="Fine-tune this model.")] = None,
    config: Annotated[str | None, Option(metavar="FILE", help="Settings, in TOML.")] = None,
    set: Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="One setting; may be repeated.")] = None,
    parser: Annotated[str | None, Option(metavar="NAME", help="Your own parser, or a spaCy pipeline.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
    **flags: Any,
) -> None:
    """Train a model, or fine-tune one."""
    settings = dict(map(setting, set or ()))
    with progress_bar("training") as on_step:
        trained = storyend.train(
            architecture,
            train,
            out=out,
            validation=validation,
            from_=from_,
            config=config,
            set=settings,
            resume=resume,
            on_step=on_step,
            **given(parser=parser, **flags),
        )
    figures = ", ".join(f"{name} {value:.4g}" for name, value in trained.validation.items())
    if os.environ.get("RANK", "0") == "0":  # of the processes that torchrun starts
        say(f"saved {trained.folder} after {trained.steps} steps; validation: {figures}")


def setting(text: str) -> tuple[str, Any]:
    """A value is TOML where it can be, so that `3` is a number and `all` needs no quotes."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise StoryEndError(f"--set {text} has no value. Give it as KEY=VALUE.")
    if value.lower() in ("none", "null"):
        return key, None
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value
