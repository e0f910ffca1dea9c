"""Asks a chat model to rewrite the right ending so that it contradicts the story.

A small model often copies the ending. So after its first try, a local model is given the ending up to one of its words,
and must go on without that word. It writes the rest itself, which keeps the grammar whole.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

from storyend.chat.attempts import THINKING_TOKENS
from storyend.chat.prompting import as_text, built_in, fill
from storyend.chat.replies import is_refusal, tidy
from storyend.chat.writer import ChatWriter
from storyend.errors import DroppedReply, ReplyCutOff
from storyend.protocols import Message, Sampling
from storyend.quizzes.items import EndingKind, QuizEnding
from storyend.quizzes.people import PRONOUNS, names_in
from storyend.records import Story
from storyend.text.cleaning import clean
from storyend.text.words import words_of

_TURN_BREAK = "\n---\n"
_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*")
_END_OF_TEXT = re.compile(r"[\n<]")  # a comment or a tag follows
_TEMPERATURE = 0.6
_TOKENS_PER_WORD = 2
_SPARE_TOKENS = 8
_SEEDS = 2**30  # servers take a seed of 32 bits


class _TurningPoint(NamedTuple):
    """A word of the right ending, and the text before it."""

    start: str
    word: str


def rewrites(chat: ChatWriter, story: Story, key: str, rng: Random, tries: int) -> Iterator[QuizEnding | None]:
    """One reply for each try, asked for only when it is wanted. The first is greedy, and an unusable one is `None`."""
    messages = quiz_messages(story, key)
    turns = iter([None, *_turning_points(story, key, rng)] if chat.local else [])
    max_tokens = _TOKENS_PER_WORD * len(key.split()) + _SPARE_TOKENS
    # A storyteller's adapter is trained to write right endings.
    sampling = Sampling(max_tokens, top_p=0.95, without_adapter=True)
    for attempt in range(1, tries + 1):
        sampling = replace(sampling, seed=rng.randrange(_SEEDS))
        text = None
        try:
            turn = next(turns, None)
            text = _rewrite_from(turn, chat, messages, sampling) if turn else _rewrite(chat, messages, sampling)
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


def _turning_points(story: Story, key: str, rng: Random) -> list[_TurningPoint]:
    """The ending's content words. Those that the story has too come first, since it says something about them."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    points = []
    for match in list(_WORD.finditer(key))[1:]:  # with nothing to go on from, a small model talks about the task
        word = match[0]
        # A name that is replaced by a stranger's tempts nobody.
        if word == word.lower() and "'" not in word and word not in ENGLISH_STOP_WORDS and word != "said":
            points.append(_TurningPoint(key[: match.start()].rstrip(), word))
    rng.shuffle(points)
    story_words = set(_WORD.findall(str(story).lower()))
    return sorted(points, key=lambda point: point.word not in story_words)


def _rewrite(chat: ChatWriter, messages: list[Message], sampling: Sampling) -> str | None:
    text = tidy("".join(chat.engine.generate(messages, sampling)), finished=True)
    return text if text and not is_refusal(text) else None


def _rewrite_from(turn: _TurningPoint, chat: ChatWriter, messages: list[Message], sampling: Sampling) -> str | None:
    """The turning point varies the reply already, so nothing is sampled."""
    sampling = replace(sampling, temperature=0.0, ruled_out=(turn.word,))
    rest = "".join(chat.engine.generate([*messages, Message("assistant", as_text(turn.start))], sampling))
    rest_of_line = _END_OF_TEXT.split(rest)[0]
    return clean(turn.start + rest_of_line) if _WORD.search(rest_of_line) else None


def _kind(story: Story, key: str, text: str) -> EndingKind:
    """By what was changed, since a small model's own account of that is unreliable."""
    people = PRONOUNS | {name.lower() for name in names_in(f"{story} {key}")}
    key_plot = [word for word in words_of(key) if word not in people]
    text_plot = [word for word in words_of(text) if word not in people]
    return "wrong-person" if key_plot == text_plot else "contradiction"
