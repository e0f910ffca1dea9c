"""The flags that several commands share. A flag that is left out is `None`, and the API's default holds."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from types import NoneType
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from typer import Option

from storyend.keywords import (
    EngineKeywords,
    PromptKeywords,
    ReadKeywords,
    RerankingKeywords,
    SearchKeywords,
    SeedKeyword,
    SteeringKeywords,
    described_keywords,
    flag_of,
)

Command = TypeVar("Command", bound=Callable[..., None])
Flags = Mapping[str, Any]


def _flag(kind: Any, panel: str, metavar: str | None, help: str, *names: str) -> Any:
    return Annotated[kind | None, Option(*names, metavar=metavar, help=help, rich_help_panel=panel)]


def _flags_of(panel: str, *groups: type) -> Flags:
    """A flag for each keyword of the groups. The API checks the values, so that its errors are the same everywhere."""
    flags = {}
    for name, (annotation, help) in described_keywords(*groups).items():
        if not help.has_flag:
            continue
        kind = next(member for member in get_args(annotation) if member is not NoneType)
        metavar = help.metavar
        if get_origin(kind) is Literal:
            kind, metavar = str, metavar or "|".join(get_args(kind))
        elif get_origin(kind) is Sequence:
            kind = list[str]
        flags[name] = _flag(kind, panel, metavar, help.text, flag_of(name))
    return flags


READING = _flags_of("Reading files", ReadKeywords)
PROMPTING = _flags_of("Steering", PromptKeywords)
ENGINES = _flags_of("Servers and chat models", EngineKeywords)
WRITING: Flags = {
    **_flags_of("Steering", SteeringKeywords),
    **PROMPTING,
    **_flags_of("Decoding", SearchKeywords, SeedKeyword),
    "judge": _flag(str, "Reranking", "JUDGE", "Propose varied endings, and let this judge pick."),
    **_flags_of("Reranking", RerankingKeywords),
}
BASE: Flags = {
    "base": _flag(str, "Running models", "NAME|DIR", "The pretrained model under --model, in place of its own."),
}
RUNNING: Flags = {
    "device": _flag(str, "Running models", "cpu|cuda|mps", "Default: the best there is."),
    "precision": _flag(
        str, "Running models", "fp32|bf16|auto", "Default: fp32. Training defaults to auto, and also takes int8."
    ),
    "plugin": _flag(list[str], "Running models", "MODULE", "A module of yours that storyend may run."),
}
RESUME: Flags = {"resume": _flag(bool, "Output", None, "Go on with an interrupted --output.", "--resume")}


def output_flags(formats: str) -> Flags:
    return {
        "output": _flag(str, "Output", "FILE", "Default: standard output.", "--output", "-o"),
        "format": _flag(str, "Output", "NAME", f"{formats}. Default: the output's extension, else text."),
    }


def with_flags(*groups: Flags) -> Callable[[Command], Command]:
    """Shows Typer the groups' flags in place of the command's `**flags`."""

    def extend(command: Command) -> Command:
        *named, _ = inspect.signature(command, eval_str=True).parameters.values()
        parameters = list(named)
        for group in groups:
            for name, annotation in group.items():
                parameters.append(
                    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
                )
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return extend


def given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}
