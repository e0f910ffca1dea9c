"""Asks a chat model to rewrite the right ending, so that it contradicts the story."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from random import Random

from storyend.chat.attempts import THINKING_TOKENS
from storyend.chat.prompting import built_in, fill
from storyend.chat.replies import is_refusal, tidy, without_thinking
from storyend.chat.writer import ChatWriter
from storyend.errors import DroppedReply, ReplyCutOff
from storyend.protocols import Message, Sampling
from storyend.quizzes.items import EndingKind, QuizEnding
from storyend.quizzes.people import PRONOUNS, names_in
from storyend.records import Story
from storyend.text.words import words_of

_LABEL = re.compile(r"\**wrong ending\**:\**\s*", re.IGNORECASE)
_NOTES = re.compile(r"^\W*(?:fact|change)\**:.*$", re.IGNORECASE | re.MULTILINE)
_TEMPERATURE = 0.9
_NOTE_TOKENS = 80
_TOKENS_PER_WORD = 2
_SEEDS = 2**30  # servers take a seed of 32 bits


def rewrites(chat: ChatWriter, story: Story, key: str, rng: Random, tries: int) -> Iterator[QuizEnding | None]:
    """One reply for each try, asked for only when it is wanted. The first is greedy, and an unusable one is `None`."""
    # The story comes last in the template, so that llama.cpp reads the worked examples only once.
    messages = [Message("user", fill(built_in("quiz"), {"story": str(story), "ending": key}))]
    max_tokens = _NOTE_TOKENS + _TOKENS_PER_WORD * len(key.split())
    # The storyteller's adapter is trained to write right endings.
    sampling = Sampling(max_tokens, top_p=0.95, without_adapter=True)
    for attempt in range(1, tries + 1):
        sampling = replace(sampling, seed=rng.randrange(_SEEDS))
        text = ""
        try:
            text = read_rewrite(_reply(chat, messages, sampling), key)
        except ReplyCutOff:
            if not chat.local:
                sampling = replace(sampling, max_tokens=max_tokens + THINKING_TOKENS)
        except DroppedReply:
            if attempt == tries:
                raise
        yield QuizEnding(text, _kind(story, key, text), chat.name) if text else None
        sampling = replace(sampling, temperature=_TEMPERATURE)


def _reply(chat: ChatWriter, messages: list[Message], sampling: Sampling) -> str:
    reply = ""
    with closing(chat.engine.generate(messages, sampling)) as pieces:
        for piece in pieces:
            reply += piece
            _, *rewrite = _LABEL.split(without_thinking(reply), maxsplit=1)
            if chat.local and "\n" in "".join(rewrite):
                break
    return reply


def read_rewrite(reply: str, key: str) -> str:
    """The wrong ending in a reply, or nothing. `key` is the right ending, which may be a quotation itself."""
    answer = without_thinking(reply)
    _, *labelled = _LABEL.split(answer, maxsplit=1)
    answer = labelled[0].partition("\n")[0] if labelled else _NOTES.sub("", answer)
    text = tidy(answer, finished=True)
    if re.fullmatch(r'"[^"]*"', text) and not key.startswith('"'):
        text = text[1:-1].strip()
    return "" if is_refusal(text) else text


def _kind(story: Story, key: str, text: str) -> EndingKind:
    """By what was changed, since a small model's own account of that is unreliable."""
    people = PRONOUNS | {name.lower() for name in names_in(f"{story} {key}")}
    key_plot = [word for word in words_of(key) if word not in people]
    text_plot = [word for word in words_of(text) if word not in people]
    return "wrong-person" if key_plot == text_plot else "contradiction"
