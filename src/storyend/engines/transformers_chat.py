"""A Hugging Face chat model, run by torch."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from random import Random

import torch
from torch import Tensor

from storyend.engines.context import too_long
from storyend.engines.templates import with_fixed_date, with_thinking_closed
from storyend.errors import ReplyCutOff
from storyend.nn.hardware import Hardware
from storyend.pretrained.language import LanguageModel
from storyend.protocols import Message, Sampling


def chat_text(language: LanguageModel, messages: Sequence[Message]) -> str:
    """The messages under the model's chat template, up to where the reply begins."""
    text = language.tokenizer.apply_chat_template(
        [message._asdict() for message in messages],
        chat_template=with_fixed_date(language.tokenizer.get_chat_template()),
        tokenize=False,
        add_generation_prompt=True,
        enable_thinking=False,
    )
    return with_thinking_closed(text)


def chat_prompt(language: LanguageModel, messages: Sequence[Message]) -> list[int]:
    """The tokens of `chat_text`. A last message of the assistant's is left open, to be continued."""
    start = ""
    if messages[-1].role == "assistant":
        messages, start = messages[:-1], messages[-1].content
    text = chat_text(language, messages)
    return list(language.tokenizer(text + start, add_special_tokens=False, verbose=False).input_ids)


class TransformersEngine:
    def __init__(self, name: str, language: LanguageModel, hardware: Hardware) -> None:
        self._name = name
        self._language = language
        self._hardware = hardware
        self._stops = language.eos_tokens()

    def generate(self, messages: Sequence[Message], sampling: Sampling) -> Generator[str, None, None]:
        language = self._language
        prompt = chat_prompt(language, messages)
        room = min(sampling.max_tokens, language.context - len(prompt))
        if room <= 0:
            raise too_long(self._name, f"{len(prompt):,} tokens, and storyend gives it {language.context:,}")
        ruled_out = [language.encode(space + word)[0] for word in sampling.ruled_out for space in ("", " ")]
        rng = Random(sampling.seed)
        tokens: list[int] = []
        text = ""
        cache = None
        for _ in range(room):
            # Entered at each step, since these modes must not stay on while the caller has control.
            with self._hardware.inference():
                if cache is None:
                    cache = language.grow([prompt])
                else:
                    last = torch.tensor(tokens[-1:], device=self._hardware.device)
                    cache.extend(torch.zeros_like(last), last)
                logits = cache.logits[0].float().cpu().clone()
                logits[ruled_out] = -torch.inf
                token = _next_token(logits, sampling, rng)
            if token in self._stops:
                return
            tokens.append(token)
            decoded = language.decode(tokens)
            if not decoded.endswith("\ufffd"):  # else a character is still arriving, byte by byte
                yield decoded[len(text) :]
                text = decoded
        raise ReplyCutOff


def _next_token(logits: Tensor, sampling: Sampling, rng: Random) -> int:
    if not sampling.temperature:
        return int(logits.argmax())
    best, tokens = logits.topk(min(sampling.top_k or len(logits), len(logits)))
    probabilities = (best / sampling.temperature).softmax(dim=0)
    in_nucleus = probabilities.cumsum(dim=0) - probabilities < sampling.top_p
    token: int = rng.choices(tokens[in_nucleus].tolist(), probabilities[in_nucleus].tolist())[0]
    return token
