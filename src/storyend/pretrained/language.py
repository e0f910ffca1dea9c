"""A causal or encoder-decoder language model, behind one way of continuing its prompts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy, deepcopy
from itertools import pairwise, zip_longest
from typing import Any, Protocol

import torch
from torch import Tensor

from storyend.errors import StoryEndError
from storyend.nn.layout import Layout, pack
from storyend.pretrained.hub import Base
from storyend.pretrained.trees import Trees, run, shared, use_trees, within

Ids = Sequence[int]
_LONGEST = 2048  # tokens; more would cost more memory than a laptop has
_ROWS, _TOKENS = 320, 2400  # of a batch


class PrefixCache(Protocol):
    """Continuations that grow a token at a time. `logits` is (tip, token)."""

    logits: Tensor

    def extend(self, parents: Tensor, tokens: Tensor) -> None: ...

    def fork(self) -> PrefixCache:
        """Of one that has not grown yet. Its forks grow one after the other, never side by side."""


class Cached:
    """One prompt's continuations by the model's own cache, for a model that cannot grow `Trees`."""

    def __init__(self, network: Any, prompt: Ids) -> None:
        self.network, self.cache, self.encoded = network, None, None
        self.ids = torch.tensor([prompt], device=network.device)
        if network.config.is_encoder_decoder:
            self.encoded = network.get_encoder()(input_ids=self.ids).last_hidden_state
            self.ids = self.ids.new_full((1, 1), network.generation_config.decoder_start_token_id)
        self._run(self.ids)

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        self.ids = torch.cat([self.ids[parents], tokens[:, None]], dim=1)
        if self.cache is not None:
            self.cache.reorder_cache(parents)
        self._run(self.ids if self.cache is None else tokens[:, None])

    def fork(self) -> Cached:
        twin = copy(self)
        twin.cache = deepcopy(self.cache)
        return twin

    def _run(self, ids: Tensor) -> None:
        inputs: dict[str, Any] = {"input_ids": ids}
        if self.encoded is not None:
            inputs = {"decoder_input_ids": ids, "encoder_outputs": (self.encoded.expand(len(ids), -1, -1),)}
        output = self.network(**inputs, cache=self.cache, use_cache=True)
        self.logits, self.cache = output.logits[:, -1], output.get("cache")


class LanguageModel:
    def __init__(self, base: Base) -> None:
        self.is_encoder_decoder = bool(base.config().is_encoder_decoder)
        self.network, missing = base.network(
            "AutoModelForSeq2SeqLM" if self.is_encoder_decoder else "AutoModelForCausalLM"
        )
        config = self.network.config
        if missing or "MaskedLM" in "".join(config.architectures or ()):
            raise StoryEndError(
                f"{base.name} is neither a causal nor an encoder-decoder language model, nor an NLI model. "
                "Name one, such as hf:HuggingFaceTB/SmolLM2-135M."
            )
        self.tokenizer = base.tokenizer()
        self.grows_trees = not self.is_encoder_decoder and use_trees(self.network)
        limits = (getattr(config, name, None) for name in ("max_position_embeddings", "n_positions", "sliding_window"))
        self.context: int = min([_LONGEST, *(limit for limit in limits if limit and limit > 0)])
        # The same for any ending that is scored, so that none changes how much of the story another is scored on.
        self.ending_room = min(self.context // 2, 256)
        marked, plain = self.tokenizer("a").input_ids, self.encode("a")
        at = marked.index(plain[0])
        self.opening: list[int] = marked[:at]
        self.closing: list[int] = marked[at + len(plain) :] if self.is_encoder_decoder else []

    @property
    def two_parts(self) -> bool:
        """An alias of `is_encoder_decoder`, which users' subclasses of `PromptedWriter` may read."""
        return self.is_encoder_decoder

    def encode(self, text: str) -> list[int]:
        """A special token's spelling in a user's text stays text."""
        return list(self.tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False).input_ids)

    def decode(self, ids: Ids) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False))

    def prompt(self, text: str, *, room: int, before: Ids = (), after: Ids = ()) -> list[int]:
        """Leaves `room` for what follows. A text that is too long keeps its end."""
        head, tail = [*self.opening, *before], [*after, *self.closing]
        if before[:1] and list(before[:1]) == self.opening[:1]:
            head = list(before)
        most = self.context - len(head) - len(tail) - (0 if self.is_encoder_decoder else room)
        return [*head, *self.encode(text)[-max(most, 1) :], *tail]

    def words_kept(self, text: str, *, room: int) -> int | None:
        """About how many of a text's words `prompt` keeps, where that is not all."""
        whole, kept = len(self.encode(text)), len(self.prompt(text, room=room))
        return None if kept >= whole else len(text.split()) * kept // whole

    def grow(self, prompts: Sequence[Ids]) -> PrefixCache:
        """Takes one of `batches`."""
        return Trees(self.network, prompts) if self.grows_trees else Cached(self.network, *prompts)

    def batches(self, prompts: Sequence[Ids], rows: int) -> Iterator[slice]:
        """Runs of prompts that may grow together, each with `rows` continuations."""
        longest = max(map(len, prompts))
        size = max(1, min(_ROWS // rows, _TOKENS // longest)) if self.grows_trees else 1
        return (slice(start, start + size) for start in range(0, len(prompts), size))

    def log_likelihoods(self, prompts: Sequence[Ids], endings: Sequence[Sequence[Ids]]) -> list[list[float]]:
        """Each ending's summed log-probability. A prompt is read once for all its endings."""
        sums = [[0.0] * len(own) for own in endings]
        device = self.network.device
        for batch in self.batches(prompts, max(map(len, endings))):
            growth = self.grow(prompts[batch])
            stories = enumerate(range(len(prompts))[batch])
            live = [(tip, story, k) for tip, story in stories for k, ids in enumerate(endings[story]) if ids]
            place = 0
            while live:
                tips = torch.tensor([tip for tip, _, _ in live], device=device)
                tokens = torch.tensor([endings[story][k][place] for _, story, k in live], device=device)
                values = growth.logits.float().log_softmax(dim=1)[tips, tokens].tolist()
                for (_, story, k), value in zip(live, values, strict=True):
                    sums[story][k] += value
                place += 1
                going = [row for row, (_, story, k) in enumerate(live) if place < len(endings[story][k])]
                live = [(tip, *live[row][1:]) for tip, row in enumerate(going)]
                if going:
                    growth.extend(tips[going], tokens[going])
        return sums

    def read(self, sequences: Sequence[Ids], unscored: Sequence[int]) -> tuple[Tensor, Tensor, Layout]:
        """Teacher forcing, for a causal model, with no loss on each sequence's first `unscored` tokens.

        Returns the other tokens' losses, the last layer's states (token, width), and their layout.
        """
        ids, layout = pack(sequences, self.network.device)
        scored = (layout.positions >= ids.new_tensor(unscored).clamp(min=1)[layout.owners]).nonzero().squeeze(1)
        if self.grows_trees:
            sources = ids.new_tensor(_first_places(sequences))
            own, places = sources.unique(return_inverse=True)
            attend = within(layout) if len(own) == len(ids) else shared(layout, own, places)
            keep = places[scored - 1]
            output = run(self.network, ids[own], layout.positions[own], attend, keep, output_hidden_states=True)
            logits, states = output.logits[0], output.hidden_states[-1][0][places]
        else:
            output = self.network(input_ids=layout.pad(ids), use_cache=False, output_hidden_states=True)
            logits, states = layout.unpad(output.logits)[scored - 1], layout.unpad(output.hidden_states[-1])
        return torch.nn.functional.cross_entropy(logits.float(), ids[scored], reduction="none"), states, layout


def _first_places(sequences: Sequence[Ids]) -> list[int]:
    """For each token, where it was first met: a sequence shares its beginning with the one before."""
    places: list[int] = []
    for before, ids in pairwise([(), *sequences]):
        same = next((at for at, pair in enumerate(zip_longest(before, ids)) if pair[0] != pair[1]), len(ids))
        start = len(places)
        places += [*places[start - len(before) :][:same], *range(start + same, start + len(ids))]
    return places
