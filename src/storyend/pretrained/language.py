"""One interface to causal and encoder-decoder language models."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy, deepcopy
from itertools import pairwise
from typing import Any, Protocol

import torch
from torch import Tensor

from storyend.errors import StoryEndError
from storyend.nn.layout import Layout, pack
from storyend.pretrained.hub import Base
from storyend.pretrained.trees import Trees, causal_attention, run_packed, shared_prefix_attention, use_trees

Ids = Sequence[int]
_MAX_CONTEXT = 2048  # tokens; more would need more memory than a laptop has
_BATCH_ROWS = 320  # continuations
_BATCH_TOKENS = 2400  # of the prompts


class PrefixCache(Protocol):
    """The key-value cache of prompts whose continuations grow one token at a time.

    A tip is the end of one continuation. At first, each prompt is one tip.

    Attributes:
        logits: (tip, token), the logits of each tip's next token.
    """

    logits: Tensor

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        """Replaces the tips: new tip i is the old tip `parents[i]` followed by `tokens[i]`."""

    def fork(self) -> PrefixCache:
        """A copy of a cache that has not been extended. Finish with one fork before extending the next."""


class Cached:
    """A `PrefixCache` of one prompt that uses the model's built-in cache, for a model that cannot use `Trees`."""

    def __init__(self, network: Any, prompt: Ids) -> None:
        self.network = network
        self.cache: Any = None  # of a class that depends on the model
        self.encoded: Tensor | None = None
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
        forked = copy(self)
        forked.cache = deepcopy(self.cache)
        return forked

    def _run(self, ids: Tensor) -> None:
        inputs: dict[str, Any] = {"input_ids": ids}
        if self.encoded is not None:
            inputs = {"decoder_input_ids": ids, "encoder_outputs": (self.encoded.expand(len(ids), -1, -1),)}
        output = self.network(**inputs, cache=self.cache, use_cache=True)
        self.logits = output.logits[:, -1]
        self.cache = output.get("cache")


class LanguageModel:
    """A pretrained language model and its tokenizer.

    Attributes:
        context: the maximum number of tokens that the model is given.
        ending_room: the tokens of the context that are reserved for an ending that is scored.
        opening, closing: the special tokens that go before and after a prompt.
        grows_trees: whether the model can use `Trees`, and so decode several stories in one batch.
    """

    def __init__(self, base: Base, *, as_stored: bool = False) -> None:
        """With `as_stored` the weights keep their files' precision, and stay on disk until they are used."""
        self.is_encoder_decoder = bool(base.config().is_encoder_decoder)
        auto_class = "AutoModelForSeq2SeqLM" if self.is_encoder_decoder else "AutoModelForCausalLM"
        self.network, missing = base.network(auto_class, as_stored=as_stored)
        config = self.network.config
        if missing or "MaskedLM" in "".join(config.architectures or ()):
            raise StoryEndError(
                f"{base.name} is neither a causal nor an encoder-decoder language model, nor an NLI model. "
                "Name one, such as hf:HuggingFaceTB/SmolLM2-135M."
            )
        self.tokenizer = base.tokenizer()

        text_config = config.get_text_config(decoder=True)  # a model that also reads images nests it
        self.context = _MAX_CONTEXT
        for name in ("max_position_embeddings", "n_positions", "max_seq_len"):
            limit = getattr(text_config, name, None)
            if limit and limit > 0:
                self.context = min(self.context, limit)
        self.grows_trees = use_trees(self.network, self.context)
        # Fixed, so that all of a story's endings are scored after the same part of the story.
        self.ending_room = min(self.context // 2, 256)

        with_specials = self.tokenizer("a").input_ids
        plain = self.encode("a")
        start = with_specials.index(plain[0])
        self.opening: list[int] = with_specials[:start]
        self.closing: list[int] = with_specials[start + len(plain) :] if self.is_encoder_decoder else []

    def eos_tokens(self) -> set[int]:
        """The tokens that end a text, according to the tokenizer or to the model's generation config."""
        configured = self.network.generation_config.eos_token_id
        if not isinstance(configured, list):
            configured = [configured]
        return {token for token in (self.tokenizer.eos_token_id, *configured) if token is not None}

    @property
    def two_parts(self) -> bool:
        """An alias of `is_encoder_decoder`, which users' subclasses of `PromptedWriter` may read."""
        return self.is_encoder_decoder

    def encode(self, text: str) -> list[int]:
        """Tokenises `text` without special tokens. Text that looks like a special token is treated as plain text."""
        return list(self.tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False).input_ids)

    def decode(self, ids: Ids) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False))

    def prompt(self, text: str, *, room: int, before: Ids = (), after: Ids = ()) -> list[int]:
        """The tokens of a prompt.

        Args:
            text: plain text, which is truncated from the left if the prompt would not fit in the context.
            room: the number of tokens to leave for the continuation.
            before, after: tokens that go around the text, and are never truncated.
        """
        head = [*self.opening, *before]
        if before[:1] and list(before[:1]) == self.opening[:1]:  # a chat template may bring the first token itself
            head = list(before)
        tail = [*after, *self.closing]
        available = self.context - len(head) - len(tail)
        if not self.is_encoder_decoder:
            available -= room
        body = self.encode(text)[-max(available, 1) :]
        return [*head, *body, *tail]

    def cuts_ending(self, ending: str) -> bool:
        """Whether a judge would score only the start of `ending`."""
        return len(self.encode(f" {ending}")) > self.ending_room

    def words_kept(self, text: str, *, room: int) -> int | None:
        """Roughly how many words of `text` are left by `prompt` with this `room`, or `None` if all are."""
        all_tokens = len(self.encode(text))
        kept_tokens = len(self.prompt(text, room=room))
        if kept_tokens >= all_tokens:
            return None
        return len(text.split()) * kept_tokens // all_tokens

    def grow(self, prompts: Sequence[Ids]) -> PrefixCache:
        """Runs the model on `prompts`, which must be one of the slices that `batches` gives."""
        if self.grows_trees:
            return Trees(self.network, prompts)
        return Cached(self.network, *prompts)

    def batches(self, prompts: Sequence[Ids], rows: int) -> Iterator[slice]:
        """Slices of `prompts` that can be decoded together, when each prompt has `rows` continuations."""
        longest = max(map(len, prompts))
        size = 1
        if self.grows_trees:
            size = max(1, min(_BATCH_ROWS // rows, _BATCH_TOKENS // longest))
        return (slice(start, start + size) for start in range(0, len(prompts), size))

    def log_likelihoods(self, prompts: Sequence[Ids], endings: Sequence[Sequence[Ids]]) -> list[list[float]]:
        """The summed log-probability of each of `endings[i]` after `prompts[i]`. Each prompt is run only once."""
        sums = []
        for batch in self.batches(prompts, max(map(len, endings))):
            sums += self._batch_log_likelihoods(prompts[batch], endings[batch])
        return sums

    def _batch_log_likelihoods(self, prompts: Sequence[Ids], endings: Sequence[Sequence[Ids]]) -> list[list[float]]:
        device = self.network.device
        cache = self.grow(prompts)
        sums = [[0.0] * len(story_endings) for story_endings in endings]
        live = []  # (story, ending) of each ending that has tokens left to score
        for story, story_endings in enumerate(endings):
            live += [(story, ending) for ending, ids in enumerate(story_endings) if ids]
        tips = torch.tensor([story for story, _ in live], device=device)

        position = 0
        while live:
            tokens = torch.tensor([endings[story][ending][position] for story, ending in live], device=device)
            log_probs = cache.logits.float().log_softmax(dim=1)[tips, tokens].tolist()
            for (story, ending), log_prob in zip(live, log_probs, strict=True):
                sums[story][ending] += log_prob
            position += 1
            continuing = [row for row, (story, ending) in enumerate(live) if position < len(endings[story][ending])]
            if continuing:
                cache.extend(tips[continuing], tokens[continuing])
            live = [live[row] for row in continuing]
            tips = torch.arange(len(live), device=device)
        return sums

    def read(self, sequences: Sequence[Ids], unscored: Sequence[int]) -> tuple[Tensor, Tensor, Layout]:
        """Teacher forcing for a causal model, with no loss on the first `unscored[i]` tokens of `sequences[i]`.

        Returns the other tokens' losses, the last layer's states (token, width), and the layout of those states.
        """
        ids, layout = pack(sequences, self.network.device)
        first_scored = ids.new_tensor(unscored).clamp(min=1)
        scored = (layout.positions >= first_scored[layout.owners]).nonzero().squeeze(1)
        if self.grows_trees:
            computed, rows = ids.new_tensor(_first_occurrences(sequences)).unique(return_inverse=True)
            if len(computed) == len(ids):
                attend = causal_attention(layout)
            else:
                attend = shared_prefix_attention(layout, computed, rows)
            output = run_packed(
                self.network,
                ids[computed],
                layout.positions[computed],
                attend,
                keep=rows[scored - 1],
                output_hidden_states=True,
            )
            logits = output.logits[0]
            states = output.hidden_states[-1][0][rows]
        else:
            output = self.network(input_ids=layout.pad(ids), use_cache=False, output_hidden_states=True)
            logits = layout.unpad(output.logits)[scored - 1]
            states = layout.unpad(output.hidden_states[-1])
        losses = torch.nn.functional.cross_entropy(logits.float(), ids[scored], reduction="none")
        return losses, states, layout


def _first_occurrences(sequences: Sequence[Ids]) -> list[int]:
    """For each token of the concatenated sequences, the index of the token that is computed in its place.

    That is its own index, unless it is in a prefix that its sequence shares with the previous one.
    """
    indices: list[int] = []
    for previous, ids in pairwise([(), *sequences]):
        shared = common_prefix_length(previous, ids)
        start = len(indices)
        previous_start = start - len(previous)
        indices += indices[previous_start : previous_start + shared]
        indices += range(start + shared, start + len(ids))
    return indices


def common_prefix_length(first: Ids, second: Ids) -> int:
    for position, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return position
    return min(len(first), len(second))
