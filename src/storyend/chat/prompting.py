"""The messages that ask a chat model for an ending, or for a rating."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources

from storyend.options import Request
from storyend.protocols import Message
from storyend.records import Story

_FIELD = re.compile(r"\{(\w+)\}")
# What chat templates use as markers: <|im_end|>, </s>, <start_of_turn>, [INST], and the switch /think.
_TAG = re.compile(r"<(?=[^\s<>]+ ?>|[|｜])|(?<=[|｜])>")  # noqa: RUF001
_BRACKETED = re.compile(r"\[(/?[a-z]?[A-Z_]{3,}|\|\w+\|)\]")
_SWITCH = re.compile(r"/(?=(?:think|no_think|system_override)\b)")
_FEW_SENTENCES = 70  # words of a story
_A_PAGE = 200
_SENTENCE_TOKENS = 60
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight")


@dataclass(frozen=True)
class Length:
    """How long an ending is asked to be, and the number of sentences after which it is cut, if any."""

    wording: str
    most_sentences: int | None
    max_tokens: int


def length_for(story: Story, request: Request) -> Length:
    """What the user asked for, else what fits the story."""
    if "sentences" in request.model_fields_set:
        count = request.sentences
        return Length(sentences_wording(count), count, _SENTENCE_TOKENS * (count + 1))
    words = len(str(story).split())
    if words < _FEW_SENTENCES:
        length = Length(sentences_wording(1), 1, 2 * _SENTENCE_TOKENS)
    elif words < _A_PAGE:
        length = Length("one or two sentences", 2, 3 * _SENTENCE_TOKENS)
    else:
        length = Length("one short paragraph of 30 to 90 words", 10, 4 * _SENTENCE_TOKENS)
    if request.instruction or request.prompt:  # either may ask for another length
        return Length(length.wording, None, 5 * _SENTENCE_TOKENS)
    return length


def sentences_wording(count: int) -> str:
    return "one sentence" if count == 1 else f"{_NUMBERS[count - 1]} sentences"


@cache
def built_in(name: str) -> str:
    """One of the templates in `prompts/`."""
    return resources.files("storyend.chat").joinpath("prompts", f"{name}.txt").read_text(encoding="utf-8")


def as_text(text: str) -> str:
    """Alters whatever an engine could take for a template's marker, so that a user's text stays text."""
    text = _TAG.sub(lambda match: "‹" if match[0] == "<" else "›", text)  # noqa: RUF001
    text = _BRACKETED.sub(r"(\1)", text)
    return _SWITCH.sub("/ ", text)


def fill(template: str, fields: Mapping[str, str]) -> str:
    """Replaces each `{name}` in one pass. Any other braces, in the template or in a field, stay as they are."""
    return _FIELD.sub(lambda match: as_text(fields.get(match[1], match[0])), template).strip()


def writing_messages(
    template: str, story: Story, request: Request, examples: Sequence[Story] = (), *, start: str = ""
) -> list[Message]:
    """A turn and its answer for each example, then the story. `start` is asked for in words."""
    messages = []
    for example in examples:
        messages.append(_question(template, example, Request(), ""))
        messages.append(Message("assistant", as_text(example.ending or "")))
    messages.append(_question(template, story, request, start))
    return messages


def judging_messages(story: Story, ending: str) -> list[Message]:
    return [Message("user", fill(built_in("judge"), {"story": str(story), "ending": ending}))]


def _question(template: str, story: Story, request: Request, start: str) -> Message:
    """A template without `{requirements}` gets only those that the user gave, at its end."""
    has_requirements = "{requirements}" in template
    requirements = []
    if has_requirements or "sentences" in request.model_fields_set:
        requirements.append(f"Write the ending in {length_for(story, request).wording}.")
    if request.mood:
        requirements.append(f"Make it a clearly {request.mood} ending.")
    if request.for_children:
        requirements.append("It is for young children: no violence, death, sex or swearing.")
    if request.ban:
        requirements.append(f"Never use these words: {', '.join(request.ban)}.")
    if start:
        requirements.append(f"Begin with exactly these words: {start}")
    if request.instruction and "{instruction}" not in template:
        requirements.append(f"Above all, follow this instruction from the author: {request.instruction}")
    if not has_requirements:
        template = template.rstrip() + "\n\n{requirements}"
    fields = {"story": str(story), "requirements": "\n".join(requirements), "instruction": request.instruction or ""}
    return Message("user", fill(template, fields))
