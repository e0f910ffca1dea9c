"""`python -m benchmarks.fluency FILE ...`: GPT-2's mean loss on files of endings. Needs transformers.

Systems differ in capitals and spacing, which GPT-2 would count against them. So every ending is
scored in one spelling: lower case except for its first letter, with no space before punctuation.
"""

import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from storyend.text.cleaning import clean, close_up

NAME, BATCH = "openai-community/gpt2", 32


@torch.inference_mode()
def mean_loss(endings, model, tokenizer):
    texts = [tokenizer.bos_token + close_up(clean(ending)).capitalize() for ending in endings]
    rows = sorted(tokenizer(texts).input_ids, key=len)
    total = 0.0
    for start in range(0, len(rows), BATCH):
        batch = tokenizer.pad({"input_ids": rows[start : start + BATCH]}, return_tensors="pt")
        not_padding = batch.attention_mask[:, 1:].bool()
        logits = model.lm_head(model.transformer(batch.input_ids[:, :-1]).last_hidden_state[not_padding])
        total += torch.nn.functional.cross_entropy(logits, batch.input_ids[:, 1:][not_padding], reduction="sum").item()
    return total / sum(len(row) - 1 for row in rows)


if __name__ == "__main__":
    tokenizer = AutoTokenizer.from_pretrained(NAME, pad_token="<|endoftext|>")
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32, use_safetensors=True).eval()
    for file in sys.argv[1:]:
        endings = Path(file).read_text(encoding="utf-8").splitlines()
        print(f"{file}: {mean_loss(endings, model, tokenizer):.3f} nats per token", flush=True)
