"""Hugging Face models of a few thousand random weights, with a tokenizer learnt from the toy stories."""

import torch

from storyend.pretrained.kernels import no_hub_kernels
from tests import toys

CHAT = "{% for m in messages %}<user>{{ m['content'] }}</s>{% endfor %}{% if add_generation_prompt %}<reply>{% endif %}"
TURNS = (
    "{% for m in messages %}{{ '<user>' if m['role'] == 'user' else '<reply>' }}{{ m['content'] }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<reply>{% endif %}"
)
NLI = {0: "contradiction", 1: "entailment", 2: "neutral"}
_ENCODER = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 48}
VISION = _ENCODER | {"num_hidden_layers": 1, "image_size": 16, "patch_size": 8}


def tokenizer(pairs=False):
    from tokenizers import ByteLevelBPETokenizer, processors
    from transformers import PreTrainedTokenizerFast

    learnt = ByteLevelBPETokenizer()
    texts = [f"{story} {story.ending} {story.ending}\nEnding:" for story in toys.stories()]
    learnt.train_from_iterator(texts, 420, special_tokens=["<pad>", "</s>", "<user>", "<reply>"], show_progress=False)
    if pairs:
        learnt.post_processor = processors.TemplateProcessing("</s> $A </s>", "</s> $A </s> $B </s>", [("</s>", 1)])
    return PreTrainedTokenizerFast(tokenizer_object=learnt._tokenizer, pad_token="<pad>", eos_token="</s>")


def make(kind, folder, *, seed=0, labels=NLI):
    import transformers as hf

    words = tokenizer(pairs=kind in ("deberta", "bert", "plain-bert"))
    common = {"vocab_size": len(words), "pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 1}
    llama = {**_ENCODER, "num_key_value_heads": 1, "max_position_embeddings": 256, "initializer_range": 0.3}
    wide_llama = llama | {
        "hidden_size": 48,
        "initializer_range": 0.1,
        "intermediate_size": 64,
        "max_position_embeddings": 1024,
    }
    nli = {**_ENCODER, "id2label": labels, "max_position_embeddings": 96, "initializer_range": 0.2, **common}
    relative = {
        "relative_attention": True,
        "position_buckets": 16,
        "share_att_key": True,
        "pos_att_type": ["p2c", "c2p"],
    }
    small = {"n_embd": 32, "n_layer": 2, "n_head": 2, "initializer_range": 0.3, **common}
    t5 = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}
    windowed = llama | common | {"head_dim": 16, "sliding_window": 8}
    windowed["layer_types"] = ["sliding_attention", "full_attention", "sliding_attention"]
    neo = {"hidden_size": 32, "num_layers": 2, "num_heads": 2, "attention_types": [[["global", "local"], 1]]}
    # The matrix that Mamba reads is big enough to be packed.
    mamba = {"hidden_size": 128, "time_step_rank": 256, "state_size": 4, "num_hidden_layers": 1}
    makers = {
        "gemma3": lambda: hf.Gemma3ForConditionalGeneration(
            hf.Gemma3Config(text_config=windowed, vision_config=VISION)
        ),
        "gpt-oss": lambda: hf.GptOssForCausalLM(hf.GptOssConfig(num_local_experts=4, **windowed)),
        "mamba": lambda: hf.MambaForCausalLM(hf.MambaConfig(**mamba, **common)),
        "gpt-neo": lambda: hf.GPTNeoForCausalLM(hf.GPTNeoConfig(window_size=8, initializer_range=0.3, **neo, **common)),
        "llama": lambda: hf.LlamaForCausalLM(hf.LlamaConfig(**llama, **common)),
        "chat": lambda: hf.LlamaForCausalLM(hf.LlamaConfig(**llama, **common)),
        "storyteller": lambda: hf.LlamaForCausalLM(hf.LlamaConfig(**wide_llama, **common)),
        # Its frozen output layer has weights large enough for an adapter to overfit.
        "long-chat": lambda: hf.LlamaForCausalLM(hf.LlamaConfig(**llama | {"max_position_embeddings": 1024}, **common)),
        "gpt2": lambda: hf.GPT2LMHeadModel(hf.GPT2Config(n_positions=256, **small)),
        "bloom": lambda: hf.BloomForCausalLM(hf.BloomConfig(hidden_size=32, n_layer=2, n_head=2, **common)),
        "t5": lambda: hf.T5ForConditionalGeneration(hf.T5Config(**t5, **common)),
        "deberta": lambda: hf.DebertaV2ForSequenceClassification(
            hf.DebertaV2Config(pooler_hidden_size=32, **relative, **nli)
        ),
        "bert": lambda: hf.BertForSequenceClassification(hf.BertConfig(**nli)),
        "plain-bert": lambda: hf.BertForMaskedLM(hf.BertConfig(**_ENCODER, initializer_range=0.2, **common)),
    }
    if kind in ("chat", "long-chat", "storyteller"):
        words.chat_template = CHAT if kind == "chat" else TURNS
    hf.utils.logging.disable_progress_bar()
    with torch.random.fork_rng(), no_hub_kernels():
        torch.manual_seed(seed)
        makers[kind]().save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)
