"""Sampling from `lm`, compared with transformers' `generate` and CTranslate2; and the memory of `lm` and `compact`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch

import storyend
from benchmarks import limits
from benchmarks.common import STORY, STORYEND, Result, at_least, at_most, corpus, median_seconds, time_and_peak_memory
from storyend.options import Request
from storyend.pretrained.lora import merge_lora
from storyend.sources.table import load_trainable

STORIES, SETTINGS = 4, Request(decode="sample", n=8, seed=0)


def run(scratch: Path) -> Iterator[Result]:
    import ctranslate2
    import transformers

    file = corpus("rocstories/validation.csv", "stories.csv", STORIES, scratch)
    stories = [storyend.Story(story.sentences) for story in islice(storyend.read_stories(file), STORIES)]
    ours, plain = storyend.load_writer("lm", device="cpu").loaded.model, load_trainable("lm").model
    tokenizer, prompts = plain.language.tokenizer, [ours.prompt(story, SETTINGS) for story in stories]
    transformers.utils.logging.disable_progress_bar()
    merge_lora(plain.network)
    plain.network.set_attn_implementation("sdpa")
    plain.network.save_pretrained(scratch / "lm")
    tokenizer.save_pretrained(scratch / "lm")
    ctranslate2.converters.TransformersConverter(str(scratch / "lm")).convert(str(scratch / "lm-ct2"))
    engine = ctranslate2.Generator(
        str(scratch / "lm-ct2"), compute_type="float32", intra_threads=torch.get_num_threads()
    )

    with torch.inference_mode():
        logits = ours.language.grow(prompts[:1]).logits[0]
        torch.testing.assert_close(plain.network(torch.tensor(prompts[:1])).logits[0, -1], logits, atol=2e-3, rtol=0)
        torch.testing.assert_close(
            torch.tensor(np.array(engine.forward_batch(prompts[:1])))[0, -1], logits, atol=2e-2, rtol=0
        )

    # All three use the same sampling settings, and stop at the end of a sentence.
    stops = [token for token, text in enumerate(ours.spellings()) if text in (".", "!", "?", '."', '!"', '?"')]
    lengths: dict[str, list[int]] = {"storyend": [], "transformers": [], "CTranslate2": []}

    def by_storyend() -> None:
        for story in stories:
            lengths["storyend"] += [len(ours.encoded(ending.text)) for ending in ours.propose([story], SETTINGS)[0]]

    def by_transformers() -> None:
        torch.manual_seed(0)
        for prompt in prompts:
            ids = torch.tensor([prompt])
            rows = plain.network.generate(
                ids,
                attention_mask=torch.ones_like(ids),
                do_sample=True,
                **SETTINGS.model_dump(include={"top_k", "top_p", "temperature"}),
                num_return_sequences=SETTINGS.n,
                max_new_tokens=ours.longest,
                eos_token_id=stops,
                pad_token_id=0,
            )
            lengths["transformers"] += (rows[:, len(prompt) :] != 0).sum(dim=1).tolist()

    def by_ctranslate2() -> None:
        ctranslate2.set_random_seed(0)
        for prompt in prompts:
            (result,) = engine.generate_batch(
                [tokenizer.convert_ids_to_tokens(prompt)],
                sampling_topk=SETTINGS.top_k,
                sampling_topp=SETTINGS.top_p,
                sampling_temperature=SETTINGS.temperature,
                num_hypotheses=SETTINGS.n,
                max_length=ours.longest,
                end_token=stops,
                return_end_token=True,
                include_prompt_in_result=False,
            )
            lengths["CTranslate2"] += map(len, result.sequences_ids)

    with torch.inference_mode():
        timings = median_seconds([by_storyend, by_transformers, by_ctranslate2], rounds=2)
    for (name, token_counts), seconds in zip(lengths.items(), timings, strict=True):
        mean_tokens = sum(token_counts) / len(token_counts)
        yield Result(f"8 candidates of {mean_tokens:.1f} tokens by {name}, seconds", f"{seconds / STORIES:.2f}")
    seconds, generate_seconds, ctranslate2_seconds = timings
    yield at_least("8 candidates, speed vs generate", generate_seconds / seconds, limits.MIN_SAMPLING_VS_GENERATE)
    yield at_least(
        "8 candidates, speed vs CTranslate2", ctranslate2_seconds / seconds, limits.MIN_SAMPLING_VS_CTRANSLATE2
    )

    for name, max_gb in (("lm", limits.MAX_LM_GB), ("compact", limits.MAX_COMPACT_GB)):
        command = [*STORYEND, "write", STORY, "--model", name]
        time_and_peak_memory(command)  # a first use downloads the base model, which takes more time and memory
        seconds, peak_gb = time_and_peak_memory(command)
        yield Result(f"write --model {name}, seconds including start-up", f"{seconds:.0f}")
        yield at_most(f"write --model {name}, peak GB", peak_gb, max_gb)
