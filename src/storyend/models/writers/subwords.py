"""Decoding constraints that make a pretrained model write whole sentences of plain prose, and then stop."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

from storyend.pretrained.language import LanguageModel
from storyend.text.closure import Closure

_PROSE = re.compile(r""" ?[A-Za-z0-9.,!?;:'"$%&-]*""")
_LAST_RESORT = -30.0  # the stop's lowest log-probability, so that an ending can always stop at the maximum length


class Subwords:
    """Classes of tokens in a pretrained model's vocabulary. Each mask is (token,).

    Attributes:
        stop: an extra token, one past the model's vocabulary. It stands for every way to begin another sentence.
        spellings: each token's text.
        breaks: the mask of line breaks and end-of-sequence tokens.
        unfit: the mask of tokens that are not plain prose.
        joiners: the mask of tokens that continue a word.
        openers: the mask of tokens that can begin a sentence.
    """

    def __init__(self, model: LanguageModel) -> None:
        tokenizer = model.tokenizer
        self.stop: int = model.network.get_output_embeddings().weight.shape[0]
        # Each token is decoded after an anchor, because a tokenizer may drop a leading space.
        anchor = model.encode("a")
        anchor_length = len(model.decode(anchor))
        token_count = min(self.stop, len(tokenizer))
        anchored = [[*anchor, token] for token in range(token_count)]
        texts = tokenizer.decode(anchored, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        self.spellings: list[str] = [text[anchor_length:] for text in texts]
        self.spellings += [""] * (self.stop - token_count)

        self.breaks = self._where(lambda text: "\n" in text and text.isspace())
        self.breaks[[token for token in model.eos_tokens() if token < self.stop]] = True
        self.unfit = ~self._where(_is_prose)
        self.joiners = self._where(lambda text: text[:1].isalnum())
        self.openers = self._where(lambda text: bool(re.match(r' ?["A-Z]', text)))
        capitalised = self._where(lambda text: text.strip().istitle())
        if not (self.openers & capitalised).any():  # an uncased model
            self.openers = self._where(lambda text: text.strip().isalpha())

    def _where(self, holds: Callable[[str], bool]) -> Tensor:
        return torch.tensor(list(map(holds, self.spellings)))

    def banned(self, prompt: Iterable[int]) -> Tensor:
        """(token + 1,): the unfit tokens, except non-ASCII pieces that `prompt` has, such as those of Zoë."""
        banned = torch.cat([self.unfit, self.unfit.new_zeros(1)])
        banned[[token for token in prompt if not self.spellings[token].isascii()]] = False
        return banned

    def copies(self, prompt: Sequence[int], words: int) -> dict[tuple[int, ...], set[int]]:
        """Maps each run of `words` words in `prompt` to the tokens that would extend it. A name may extend it."""
        word_starts = [position for position, token in enumerate(prompt) if self.spellings[token].startswith(" ")]
        continuations: dict[tuple[int, ...], set[int]] = {}
        for start, end in zip(word_starts, word_starts[words:], strict=False):
            next_token = prompt[end]
            if self.spellings[next_token].islower():
                continuations.setdefault(tuple(prompt[start:end]), set()).add(next_token)
        return continuations

    def with_stop(self, logits: Tensor, closures: list[Closure]) -> Tensor:
        """Turns logits (tip, token) into log-probabilities (tip + 1, token + 1).

        The last column is `stop`. Where a tip's entry in `closures` lets it stop, the probability of the tokens
        that would begin another sentence is moved there. The last row is for complete endings: it allows only `stop`.
        """
        log_probs = logits.new_full((len(logits) + 1, self.stop + 1), -torch.inf, dtype=torch.float)
        log_probs[:-1, :-1] = logits.float().log_softmax(dim=1)
        log_probs[:-1, -1] = _LAST_RESORT
        log_probs[-1, -1] = 0
        stopping_tokens = {Closure.LAST: self.breaks, Closure.MAYBE: self.breaks | (self.openers & ~self.joiners)}
        for status, mask in stopping_tokens.items():
            rows = torch.tensor([row for row, closure in enumerate(closures) if closure is status], dtype=torch.long)
            tokens = mask.nonzero().squeeze(1)
            log_probs[rows, -1] = log_probs[rows[:, None], tokens].logsumexp(dim=1).clamp(min=_LAST_RESORT)
            log_probs[rows[:, None], tokens] = -torch.inf
        return log_probs


def _is_prose(text: str) -> bool:
    if not text or ".." in text or "--" in text:
        return False
    return bool(_PROSE.fullmatch(text))
