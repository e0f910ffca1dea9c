"""The flags that several commands share. A flag that is left out is `None`, and the API's default holds."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

from typer import Option

Command = TypeVar("Command", bound=Callable[..., None])
Flags = Mapping[str, Any]


def _flag(kind: Any, panel: str, metavar: str, help: str, *names: str) -> Any:
    return Annotated[kind | None, Option(*names, metavar=metavar, help=help, rich_help_panel=panel)]


READING: Flags = {
    "layout": _flag(
        str,
        "Reading files",
        "NAME",
        "For text: lines, paragraphs or single. Also rocstories, sentences, cloze, table, guan, nli or conllu.",
    ),
    "story_column": _flag(str, "Reading files", "NAME", "The column that holds the stories."),
    "ending_column": _flag(str, "Reading files", "NAME", "The column that holds the endings."),
    "id_column": _flag(str, "Reading files", "NAME", "The column that holds the ids."),
    "sheet": _flag(str, "Reading files", "NAME", "A workbook's sheet, by name or number."),
    "encoding": _flag(str, "Reading files", "NAME", "Where it is none of UTF-8, UTF-16 and Windows-1252."),
    "last_sentence": _flag(str, "Reading files", "context|ending", "What a story's last sentence is."),
    "skip_bad": Annotated[
        bool | None, Option("--skip-bad", help="Report a bad row and go on.", rich_help_panel="Reading files")
    ],
}
DECODING: Flags = {
    "judge": _flag(str, "Decoding", "JUDGE", "Propose varied endings, and let this judge pick."),
    "candidates": _flag(int, "Decoding", "N", "How many endings the judge picks from (default: 6)."),
    "writer_weight": _flag(float, "Decoding", "W", "Add W times the writer's score to the judge's (default: 0)."),
    "decode": _flag(str, "Decoding", "beam|greedy|sample|consensus", "How to search (default: beam)."),
    "beam": _flag(int, "Decoding", "K", "The beam's width (default: 5)."),
    "length_penalty": _flag(float, "Decoding", "A", "Higher gives longer endings (default: 1.0)."),
    "top_k": _flag(int, "Decoding", "K", "Sample among the K likeliest tokens; 0 for all (default: 40)."),
    "top_p": _flag(float, "Decoding", "P", "Sample among the likeliest tokens that add up to P (default: 0.9)."),
    "temperature": _flag(float, "Decoding", "T", "Higher gives bolder samples (default: 0.7)."),
    "seed": _flag(int, "Decoding", "S", "Makes samples repeatable, each story by itself."),
    "samples": _flag(int, "Decoding", "N", "Samples that join the beam's endings in a consensus (default: 10)."),
    "mood": _flag(str, "Steering", "happy|sad", "The ending's mood."),
    "start": _flag(str, "Steering", "TEXT", "The ending's first words."),
    "longest_copy": _flag(int, "Steering", "N", "A pretrained writer copies at most N words running from the story."),
    "sentences": _flag(int, "Steering", "N", "A longer ending, from a pretrained writer."),
}
BASE: Flags = {
    "base": _flag(str, "Running models", "NAME|DIR", "The pretrained model under --model, in place of its own."),
}
RUNNING: Flags = {
    "device": _flag(str, "Running models", "cpu|cuda|mps", "Default: the best there is."),
    "precision": _flag(str, "Running models", "fp32|bf16|auto", "Default: fp32, and for training auto."),
    "plugin": _flag(list[str], "Running models", "MODULE", "Let a checkpoint run this module of yours."),
}


def output_flags(formats: str) -> Flags:
    return {
        "output": _flag(str, "Output", "FILE", "Default: standard output.", "--output", "-o"),
        "format": _flag(str, "Output", "NAME", f"{formats}. Default: the output's extension, else text."),
    }


def with_flags(*groups: Flags) -> Callable[[Command], Command]:
    """Shows Typer the groups' flags in place of the command's `**flags`."""

    def extend(command: Command) -> Command:
        own = list(inspect.signature(command, eval_str=True).parameters.values())[:-1]
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for group in groups
            for name, annotation in group.items()
        ]
        command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
        return command

    return extend


def given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}
