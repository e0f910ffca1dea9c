"""The metrics that a pretrained model computes: BERTScore and perplexity."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from storyend.errors import StoryEndError
from storyend.metrics.base import Item
from storyend.pretrained.hub import Base
from storyend.pretrained.language import LanguageModel

_BERTSCORE_ITEMS = 64  # in a batch
_PERPLEXITY_TOKENS = 1024  # in a batch


class _Tokens(NamedTuple):
    """`vectors` is (token, width), at unit length. `is_word` is false for the special tokens around the text."""

    vectors: Tensor
    is_word: Tensor


class BertScore:
    """BERTScore F1 (Zhang et al. 2020) from the states after `layer`, without IDF weights or rescaling."""

    def __init__(self, base: Base, layer: int | None, device: torch.device) -> None:
        config = base.config()
        if config.is_encoder_decoder:
            raise StoryEndError(f"bertscore needs an encoder, and {base.name} is none. Name one, such as roberta-base.")
        self.layer: int = config.num_hidden_layers if layer is None else layer
        if not 1 <= self.layer <= config.num_hidden_layers:
            raise StoryEndError(f"{base.name} has no layer {layer}. Name one from 1 to {config.num_hidden_layers}.")
        network, _ = base.network("AutoModel")
        self.network = network.to(device)
        self.tokenizer = base.tokenizer()
        self.max_tokens = min(self.tokenizer.model_max_length, config.max_position_embeddings)
        # RoBERTa spells a word differently after a space, and BERTScore has the first word match the others.
        self.prefix = " " if config.model_type == "roberta" else ""

    @torch.inference_mode()
    def statistics(self, items: Sequence[Item]) -> list[tuple[float, int]]:
        """Each item's F1 against its closest reference, and a count of 1."""
        rows = []
        for start in range(0, len(items), _BERTSCORE_ITEMS):
            batch = items[start : start + _BERTSCORE_ITEMS]
            texts = {item.output for item in batch}.union(*(item.references for item in batch))
            tokens = self._embed(sorted(texts))
            for item in batch:
                rows.append((max(_f1(tokens[item.output], tokens[reference]) for reference in item.references), 1))
        return rows

    def _embed(self, texts: Sequence[str]) -> dict[str, _Tokens]:
        prefixed = [self.prefix + text.strip() if text.strip() else "" for text in texts]
        inputs = self.tokenizer(
            prefixed,
            padding=True,
            truncation=True,
            max_length=self.max_tokens,
            return_special_tokens_mask=True,
            return_tensors="pt",
        )
        is_word = inputs.special_tokens_mask == 0
        is_token = inputs.attention_mask.bool()
        device = self.network.device
        ids, mask = inputs.input_ids.to(device), inputs.attention_mask.to(device)
        states = self.network(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states
        vectors = torch.nn.functional.normalize(states[self.layer].float(), dim=-1).cpu()
        return {
            text: _Tokens(vectors[row, is_token[row]], is_word[row, is_token[row]]) for row, text in enumerate(texts)
        }


def _f1(output: _Tokens, reference: _Tokens) -> float:
    """Each word is matched to the most similar token on the other side, which may be a special one."""
    if not (output.is_word.any() and reference.is_word.any()):
        return 0.0
    similarities = output.vectors @ reference.vectors.T
    precision = similarities.amax(dim=1)[output.is_word].mean()
    recall = similarities.amax(dim=0)[reference.is_word].mean()
    return float(2 * precision * recall / (precision + recall))


class Perplexity:
    """A causal language model's loss on each ending, after its story."""

    def __init__(self, base: Base, device: torch.device) -> None:
        self.language = LanguageModel(base)
        tokenizer = self.language.tokenizer
        if self.language.is_encoder_decoder or tokenizer.eos_token_id is None:
            raise StoryEndError(f"perplexity needs a causal language model, and {base.name} is none. Name one.")
        self.language.network.to(device)
        self.stop: int = tokenizer.eos_token_id
        self.start: int = self.stop if tokenizer.bos_token_id is None else tokenizer.bos_token_id

    @torch.inference_mode()
    def statistics(self, items: Sequence[Item]) -> list[tuple[float, int]]:
        """Each ending's summed loss in nats, and its number of tokens."""
        encoded = [self._encode(item) for item in items]
        longest = max(len(prompt) + len(ending) for prompt, ending in encoded)
        batch_size = max(1, _PERPLEXITY_TOKENS // longest)
        rows = []
        for start in range(0, len(encoded), batch_size):
            batch = encoded[start : start + batch_size]
            sequences = [prompt + ending for prompt, ending in batch]
            losses, _, _ = self.language.read(sequences, [len(prompt) for prompt, _ in batch])
            for ending_losses in losses.split([len(ending) for _, ending in batch]):
                rows.append((float(ending_losses.sum()), len(ending_losses)))
        return rows

    def _encode(self, item: Item) -> tuple[list[int], list[int]]:
        """The prompt and the ending. What does not fit is cut from the story's start, then from the ending's end."""
        separator = " " if item.story else ""
        text = item.output.strip()
        # An empty ending is scored as the end of the text, so that saying nothing is not a perfect score.
        ending = self.language.encode(separator + text) if text else [self.stop]
        ending = ending[: self.language.context - 1]
        story = self.language.encode(item.story)
        excess = 1 + len(story) + len(ending) - self.language.context
        return [self.start, *story[max(excess, 0) :]], ending
