"""Beam search with `transformer`, compared with transformers' `generate` and CTranslate2 on models of the same shape.

All three get the same token ids, and write exactly `LENGTH` tokens in fp32. CTranslate2 gets the same weights.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from benchmarks import limits
from benchmarks.common import Result, at_least, median_seconds
from storyend.decoding.beam import beam_search
from storyend.decoding.space import Space
from storyend.models.writers.transformer import TransformerConfig, TransformerNetwork
from storyend.models.writers.word_network import Plots
from storyend.models.writers.word_writer import State
from storyend.nn.decoder import sinusoids
from storyend.nn.hardware import Hardware
from storyend.nn.layout import Layout
from storyend.nn.products import pack_products

WORDS, STORIES, SOURCE, LENGTH, BEAM = 10_000, 64, 42, 12, 5
START, STOP = 0, 2
CONFIG = TransformerConfig(width=256, layers=2, heads=4, head_width=64, feed_forward=1024)


def by_storyend(network: TransformerNetwork, ids: torch.Tensor) -> list[list[int]]:
    flat, cpu = ids.flatten(), ids.device
    context = network.encode(Plots(flat, flat, flat, Layout([SOURCE] * len(ids), cpu), Layout([1] * len(ids), cpu)))

    def step(state: State, tokens: torch.Tensor | None) -> tuple[torch.Tensor, State]:
        inputs = torch.full((len(ids), 1), START) if tokens is None else tokens
        log_probs, pasts = network.step(state.encoded, inputs, state.pasts, extra=0)
        return log_probs, State(state.encoded, state.stand_ins, [], [], pasts)

    banned = torch.zeros(len(ids), WORDS, dtype=torch.bool)
    space = Space(State(context, ids, [], [], []), step, banned, [STOP], LENGTH, lambda story, prefix: [STOP])
    return [list(ends[0].tokens[:-1]) for ends in beam_search(space, width=BEAM, length_penalty=1)]


def to_ctranslate2(network: TransformerNetwork, folder: Path) -> Any:
    import ctranslate2

    def linear(spec: Any, module: Any) -> None:
        spec.weight = module.weight
        if module.bias is not None:
            spec.bias = module.bias

    def norm(spec: Any, module: Any) -> None:
        spec.gamma, spec.beta = module.weight, module.bias

    def block(spec: Any, normed: Any, *modules: Any) -> None:
        norm(spec.layer_norm, normed)
        for part, module in zip(getattr(spec, "linear", None) or (spec.linear_0, spec.linear_1), modules, strict=True):
            linear(part, module)

    spec = ctranslate2.specs.TransformerSpec.from_config(CONFIG.layers, CONFIG.heads)
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = network.words.weight
    sides = ((spec.encoder, network.encoder, network.encoder_norm), (spec.decoder, network.decoder, network.norm))
    for side, layers, last in sides:
        side.position_encodings.encodings = sinusoids(torch.arange(64), CONFIG.width)
        norm(side.layer_norm, last)
        for part, layer in zip(side.layer, layers, strict=True):
            block(part.self_attention, layer.norms[0], layer.own, layer.own_out)
            block(part.ffn, layer.norms[-1], layer.feed_forward[0], layer.feed_forward[2])
            if side is spec.decoder:
                block(part.attention, layer.norms[1], layer.query, layer.story, layer.story_out)
    linear(spec.decoder.projection, network.output)
    spec.register_source_vocabulary(_TOKENS)
    spec.register_target_vocabulary(_TOKENS)
    spec.validate()
    folder.mkdir()
    spec.save(str(folder))
    return ctranslate2.Translator(str(folder), compute_type="float32", intra_threads=torch.get_num_threads())


_TOKENS = ["<s>", "<unk>", "</s>", *map(str, range(3, WORDS))]


@torch.inference_mode()
def run(scratch: Path) -> Iterator[Result]:
    from transformers import MarianConfig, MarianMTModel

    torch.manual_seed(0)
    network, ids = TransformerNetwork(CONFIG, WORDS).eval(), torch.randint(3, WORDS, (STORIES, SOURCE))
    engine, texts = to_ctranslate2(network, scratch / "transformer"), [list(map(str, row)) for row in ids.tolist()]
    pack_products(network, Hardware.of("cpu"))  # as loading a checkpoint does
    sizes = {"layers": CONFIG.layers, "attention_heads": CONFIG.heads, "ffn_dim": CONFIG.feed_forward}
    shape = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    special_tokens = {
        "decoder_start_token_id": START,
        "pad_token_id": 1,
        "eos_token_id": STOP,
        "forced_eos_token_id": STOP,
    }
    marian = MarianMTModel(
        MarianConfig(vocab_size=WORDS, d_model=CONFIG.width, activation_function="relu", **shape, **special_tokens)
    )
    outputs: dict[str, Any] = {}

    def by_transformers() -> None:
        lengths = {"min_new_tokens": LENGTH - 1, "max_new_tokens": LENGTH}
        outputs["generate"] = marian.eval().generate(
            ids, attention_mask=torch.ones_like(ids), num_beams=BEAM, **lengths
        )

    def by_ctranslate2() -> None:
        results = engine.translate_batch(texts, beam_size=BEAM, min_decoding_length=LENGTH, max_decoding_length=LENGTH)
        outputs["CTranslate2"] = [result.hypotheses[0] for result in results]

    tasks = [lambda: outputs.update(storyend=by_storyend(network, ids)), by_transformers, by_ctranslate2]
    seconds, generate_seconds, ctranslate2_seconds = median_seconds(tasks, rounds=3)
    assert outputs["generate"].shape[1] - 1 == LENGTH  # it includes the start token
    assert len(outputs["CTranslate2"][0]) == LENGTH
    assert len(outputs["storyend"][0]) + 1 == LENGTH  # it omits the stop token

    # With the same weights, CTranslate2 must give the first token the same log-probability.
    one_token = engine.translate_batch(
        texts, beam_size=1, min_decoding_length=1, max_decoding_length=1, return_scores=True
    )
    flat, cpu = ids.flatten(), ids.device
    context = network.encode(Plots(flat, flat, flat, Layout([SOURCE] * STORIES, cpu), Layout([1] * STORIES, cpu)))
    first = network.step(context, torch.full((STORIES, 1), START), [], extra=0)[0].amax(dim=2).flatten()
    torch.testing.assert_close(torch.tensor([result.scores[0] for result in one_token]), first, atol=2e-3, rtol=0)
    yield Result(f"beam search of width {BEAM} with transformer, stories/s", f"{STORIES / seconds:.0f}")
    yield at_least("beam search, speed vs generate", generate_seconds / seconds, limits.MIN_BEAM_VS_GENERATE)
    yield at_least("beam search, speed vs CTranslate2", ctranslate2_seconds / seconds, limits.MIN_BEAM_VS_CTRANSLATE2)
