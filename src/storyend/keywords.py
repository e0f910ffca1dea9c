"""The options as callers type them: keywords in Python, flags of the command, and keys in HTTP.

Editors and type checkers read these classes, and the flags and their help are derived from them. Defaults and limits
are in `storyend.options` and `storyend.files.options`, which a test holds them to. This module imports no pydantic,
so that `storyend --help` stays quick. A keyword that is left out, or `None`, has its default.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypedDict, get_args, get_type_hints

FileName = str | os.PathLike[str]
Mood = Literal["happy", "sad"]
Decode = Literal["beam", "greedy", "sample", "consensus"]
Layout = Literal[
    "rocstories", "sentences", "cloze", "table", "guan", "lines", "paragraphs", "sections", "single", "nli", "conllu"
]
LastSentence = Literal["context", "ending"]


@dataclass(frozen=True)
class Help:
    """What a keyword means. `metavar` names the flag's value; by default it lists the choices.

    An option that names a file is never an HTTP key.
    """

    text: str
    metavar: str | None = None
    has_flag: bool = True
    in_http: bool = True


class SteeringKeywords(TypedDict, total=False):
    instruction: Annotated[str | None, Help('What the ending should do, such as "a twist". For chat models.', "TEXT")]
    ban: Annotated[Sequence[str] | None, Help("A word or phrase that no ending holds; may be repeated.", "TEXT")]
    for_children: Annotated[bool | None, Help("Filter out violence, death, sex and swearing that the story lacks.")]
    mood: Annotated[Mood | None, Help("The ending's mood.")]
    start: Annotated[str | None, Help("The ending's first words.", "TEXT")]
    sentences: Annotated[
        int | None, Help("How many sentences a pretrained writer writes. A chat model's default fits the story.", "N")
    ]
    longest_copy: Annotated[int | None, Help("A pretrained writer copies at most N consecutive words.", "N")]
    avoid: Annotated[Sequence[str] | None, Help("Endings that are not wanted again.", has_flag=False)]


class PromptKeywords(TypedDict, total=False):
    prompt: Annotated[FileName | None, Help("Your own template for a chat model, with {story}.", "FILE", in_http=False)]
    examples: Annotated[FileName | None, Help("Stories with endings, to show a chat model.", "FILE", in_http=False)]
    shots: Annotated[int | None, Help("How many of the examples are shown; up to 4 by default.", "K", in_http=False)]


class SearchKeywords(TypedDict, total=False):
    decode: Annotated[Decode | None, Help("How to search (default: beam). A chat model's default is greedy.")]
    beam: Annotated[int | None, Help("The beam's width (default: 5).", "K")]
    length_penalty: Annotated[float | None, Help("Higher gives longer endings (default: 1.0).", "A")]
    top_k: Annotated[int | None, Help("Sample among the K likeliest tokens; 0 for all (default: 40).", "K")]
    top_p: Annotated[float | None, Help("Sample among the likeliest tokens that add up to P (default: 0.9).", "P")]
    temperature: Annotated[float | None, Help("Higher gives bolder samples (default: 0.7).", "T")]
    samples: Annotated[int | None, Help("Samples that join the beam's endings in a consensus (default: 10).", "N")]


class RerankingKeywords(TypedDict, total=False):
    candidates: Annotated[int | None, Help("How many endings the judge picks from (default: 6).", "N")]
    writer_weight: Annotated[float | None, Help("Add W times the writer's score to the judge's (default: 0.0).", "W")]


# `seed` and `n` stand apart because some functions name them in their own signatures.
class SeedKeyword(TypedDict, total=False):
    seed: Annotated[int | None, Help("Makes each story's samples repeatable.", "S")]


class CountKeyword(TypedDict, total=False):
    n: Annotated[int | None, Help("How many different endings for each story (default: 1).", "N")]


class EngineKeywords(TypedDict, total=False):
    base_url: Annotated[str | None, Help("The server of an openai: or ollama: model.", "URL")]
    concurrency: Annotated[int | None, Help("Requests to a server at once (default: 4).", "N")]
    timeout: Annotated[float | None, Help("How long a server may stay silent (default: 300.0).", "SECONDS")]
    context: Annotated[int | None, Help("The context size of the storyteller, a gguf: or an ollama: model.", "TOKENS")]


class ReadKeywords(TypedDict, total=False):
    layout: Annotated[
        Layout | None,
        Help(
            "For text: lines, paragraphs, sections or single. "
            "Also rocstories, sentences, cloze, table, guan, nli or conllu.",
            "NAME",
        ),
    ]
    story_column: Annotated[
        list[str] | str | None,
        Help("The column that holds the stories; if repeated, they are joined in order.", "NAME"),
    ]
    ending_column: Annotated[str | None, Help("The column that holds the endings.", "NAME")]
    id_column: Annotated[str | None, Help("The column that holds the ids.", "NAME")]
    sheet: Annotated[
        str | int | None, Help("A workbook's sheet, by name or number, or the key of a JSON list.", "NAME")
    ]
    encoding: Annotated[str | None, Help("The encoding, if it is not detected rightly.", "NAME")]
    last_sentence: Annotated[LastSentence | None, Help("What a story's last sentence is.")]
    skip_bad: Annotated[bool | None, Help("Report a bad row and go on.")]


class WriteKeywords(SteeringKeywords, PromptKeywords, SearchKeywords, RerankingKeywords, SeedKeyword):
    """How to write, but for the number of endings."""


class RequestKeywords(WriteKeywords, CountKeyword):
    """Every field of `storyend.options.Request`."""


class FileKeywords(RequestKeywords, ReadKeywords, EngineKeywords):
    """How to read a file of stories, how to reach the models, and how to write."""


def described_keywords(*groups: type) -> dict[str, tuple[object, Help]]:
    """Each keyword of these classes, with its type and its help."""
    described = {}
    for group in groups:
        for name, hint in get_type_hints(group, include_extras=True).items():
            annotation, help = get_args(hint)
            described[name] = (annotation, help)
    return described


def flag_of(keyword: str) -> str:
    """`top_k` gives `--top-k`."""
    return "--" + keyword.replace("_", "-")
