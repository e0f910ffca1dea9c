"""The rules by which a pretrained model's tokens make whole sentences of plain prose, and then stop."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

from storyend.pretrained.language import LanguageModel
from storyend.text.closure import Closure

_PROSE = re.compile(r""" ?[A-Za-z0-9.,!?;:'"$%&-]*""")
_LAST_RESORT = -30.0  # stops an ending that runs past the longest length


class Subwords:
    """`stop` is one token past the model's own. It stands for every way of going on to another sentence."""

    def __init__(self, model: LanguageModel) -> None:
        tokenizer = model.tokenizer
        self.stop: int = model.network.get_output_embeddings().weight.shape[0]
        # After another token, since a decoder may drop the space that a text begins with.
        anchor = model.encode("a")
        skip, known = len(model.decode(anchor)), min(self.stop, len(tokenizer))
        spelt = tokenizer.decode(
            [[*anchor, token] for token in range(known)], skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        self.spellings: list[str] = [text[skip:] for text in spelt] + [""] * (self.stop - known)

        ends = model.network.generation_config.eos_token_id
        ends = [tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self.breaks = self._where(lambda text: "\n" in text and text.isspace())
        self.breaks[[token for token in ends if token is not None and token < self.stop]] = True
        self.unfit = self._where(lambda text: not (text and _PROSE.fullmatch(text)) or ".." in text or "--" in text)
        self.joiners = self._where(lambda text: text[:1].isalnum())
        self.openers = self._where(lambda text: bool(re.match(r' ?["A-Z]', text)))
        if not (self.openers & self._where(lambda text: text.strip().istitle())).any():  # a model without capitals
            self.openers = self._where(lambda text: text.strip().isalpha())

    def _where(self, holds: Callable[[str], bool]) -> Tensor:
        return torch.tensor(list(map(holds, self.spellings)))

    def banned(self, own: Iterable[int]) -> Tensor:
        """Letters outside ASCII come in pieces, which are let through where the story has them, as in Zoë."""
        banned = torch.cat([self.unfit, self.unfit.new_zeros(1)])
        banned[[token for token in own if not self.spellings[token].isascii()]] = False
        return banned

    def copies(self, prompt: Sequence[int], most: int) -> dict[tuple[int, ...], set[int]]:
        """Each run of `most` words of the prompt, and the tokens that would go on copying. A name may go on."""
        starts = [at for at, token in enumerate(prompt) if self.spellings[token].startswith(" ")]
        found: dict[tuple[int, ...], set[int]] = {}
        for first, following in zip(starts, starts[most:], strict=False):
            if self.spellings[prompt[following]].islower():
                found.setdefault(tuple(prompt[first:following]), set()).add(prompt[following])
        return found

    def with_stop(self, logits: Tensor, closures: list[Closure]) -> Tensor:
        """logits: (tip, token). Log-probabilities with `stop`, and a last row for the endings that are over."""
        table = logits.new_full((len(logits) + 1, self.stop + 1), -torch.inf, dtype=torch.float)
        table[:-1, :-1] = logits.float().log_softmax(dim=1)
        table[:-1, -1], table[-1, -1] = _LAST_RESORT, 0
        onward = {Closure.LAST: self.breaks, Closure.MAYBE: self.breaks | (self.openers & ~self.joiners)}
        for kind, mask in onward.items():
            rows = torch.tensor([row for row, own in enumerate(closures) if own is kind], dtype=torch.long)
            tokens = mask.nonzero().squeeze(1)
            table[rows, -1] = table[rows[:, None], tokens].logsumexp(dim=1).clamp(min=_LAST_RESORT)
            table[rows[:, None], tokens] = -torch.inf
        return table
