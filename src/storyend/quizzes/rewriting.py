"""Asks a chat model which words of the right ending to replace, so that it contradicts the story.

A small model that is asked for the whole ending mostly copies it. A replacement is also a much shorter reply.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from random import Random

from storyend.chat.attempts import THINKING_TOKENS
from storyend.chat.prompting import built_in, fill
from storyend.chat.replies import without_thinking
from storyend.chat.writer import ChatWriter
from storyend.errors import DroppedReply, ReplyCutOff
from storyend.protocols import Message, Sampling
from storyend.quizzes.items import EndingKind, QuizEnding
from storyend.quizzes.people import PRONOUNS, names_in
from storyend.quizzes.replacing import replaced, with_overlap
from storyend.records import Story
from storyend.text.cleaning import clean
from storyend.text.words import words_of

_TURN_BREAK = "\n---\n"
_REPLACEMENT = re.compile(r"^(.+?)(?:-+>|=>|→)(.+)$", re.MULTILINE)
_AROUND_WORDS = " *_`\"'.,;:!?"
_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*")
_TEMPERATURE = 0.6
_REPLY_TOKENS = 40
_NEW_WORDS_TOKENS = 8
_SEEDS = 2**30  # servers take a seed of 32 bits


def rewrites(chat: ChatWriter, story: Story, key: str, rng: Random, tries: int) -> Iterator[QuizEnding | None]:
    """One reply for each try, asked for only when it is wanted. The first is greedy, and an unusable one is `None`."""
    messages = quiz_messages(story, key)
    # Left to itself, a small model's sample often names words that the ending lacks. So its reply is begun for it.
    starts = iter(["", *(f"{word} ->" for word in _words_to_replace(story, key, rng))] if chat.local else [])
    # The storyteller's adapter is trained to write right endings.
    sampling = Sampling(_REPLY_TOKENS, top_p=0.95, without_adapter=True)
    for attempt in range(1, tries + 1):
        sampling = replace(sampling, seed=rng.randrange(_SEEDS))
        text = None
        try:
            text = _ask(chat, messages, next(starts, ""), sampling, key)
        except ReplyCutOff:
            if not chat.local:
                sampling = replace(sampling, max_tokens=THINKING_TOKENS)
        except DroppedReply:
            if attempt == tries:
                raise
        yield QuizEnding(text, _kind(story, key, text), chat.name) if text else None
        sampling = replace(sampling, temperature=_TEMPERATURE)


def quiz_messages(story: Story, key: str) -> list[Message]:
    """The story comes last, so that llama.cpp reads the worked examples only once."""
    *examples, question = built_in("quiz").split(_TURN_BREAK)
    messages = [Message("assistant" if index % 2 else "user", turn) for index, turn in enumerate(examples)]
    return [*messages, Message("user", fill(question, {"story": str(story), "ending": key}))]


def read_rewrite(reply: str, key: str) -> str | None:
    """The right ending `key` after the reply's first replacement of words that it has."""
    for match in _REPLACEMENT.finditer(without_thinking(reply)):
        old, new = (clean(words).removesuffix("</ending>").strip(_AROUND_WORDS) for words in match.groups())
        if old and new and (text := replaced(key, with_overlap(key, old, new), new)):
            return text
    return None


def _words_to_replace(story: Story, key: str, rng: Random) -> list[str]:
    """The ending's content words. Those that the story has too come first, since it says something about them."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    story_words = set(_WORD.findall(str(story).lower()))
    # A name that is replaced by a stranger's tempts nobody.
    words = [word for word in dict.fromkeys(_WORD.findall(key)) if word == word.lower() and "'" not in word]
    words = [word for word in words if word not in ENGLISH_STOP_WORDS and word != "said"]
    rng.shuffle(words)
    return sorted(words, key=lambda word: word not in story_words)


def _ask(chat: ChatWriter, messages: list[Message], start: str, sampling: Sampling, key: str) -> str | None:
    """Stops the model at the first whole line that gives a rewrite."""
    reply = start
    if start:  # it varies the reply already, and only a few words are left to write
        messages = [*messages, Message("assistant", start)]
        sampling = replace(sampling, temperature=0.0, max_tokens=_NEW_WORDS_TOKENS)
    with closing(chat.engine.generate(messages, sampling)) as pieces:
        for piece in pieces:
            reply += piece
            if "\n" in piece and (text := read_rewrite(reply.rpartition("\n")[0], key)):
                return text
    return read_rewrite(reply, key)


def _kind(story: Story, key: str, text: str) -> EndingKind:
    """By what was changed, since a small model's own account of that is unreliable."""
    people = PRONOUNS | {name.lower() for name in names_in(f"{story} {key}")}
    key_plot = [word for word in words_of(key) if word not in people]
    text_plot = [word for word in words_of(text) if word not in people]
    return "wrong-person" if key_plot == text_plot else "contradiction"
