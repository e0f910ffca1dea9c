"""Every type of model that is given a fast path is held to transformers' own forward pass."""

import pytest
import torch

from storyend.nn import products
from storyend.nn.hardware import Hardware
from storyend.nn.layout import pack
from storyend.pretrained.fast_paths import PACKED_PRODUCTS, TREE_ATTENTION
from storyend.pretrained.kernels import no_hub_kernels
from storyend.pretrained.trees import Trees, causal_attention, run_packed, use_trees
from tests.tiny_models import VISION

transformers = pytest.importorskip("transformers")

# Each config takes those of these that it has a field for.
SIZES = {
    **dict.fromkeys(["hidden_size", "intermediate_size", "word_embed_proj_dim", "embedding_size"], 32),
    **dict.fromkeys(["ffn_dim", "encoder_ffn_dim", "decoder_ffn_dim", "d_ff"], 16),
    **dict.fromkeys(["moe_intermediate_size", "shared_expert_intermediate_size"], 16),
    **dict.fromkeys(["num_hidden_layers", "num_decoder_layers", "decoder_layers"], 2),
    **dict.fromkeys(["num_attention_heads", "decoder_attention_heads"], 4),
    **dict.fromkeys(["num_local_experts", "num_experts"], 3),
    **dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"], 1),
    **dict.fromkeys(["initializer_range", "init_std"], 0.3),
    "vocab_size": 40,
    "max_position_embeddings": 64,
    "num_key_value_heads": 2,
    "num_experts_per_tok": 2,
    "head_dim": 8,
    "rotary_dim": 4,
    "attention_types": [[["global", "local"], 1]],
    "sliding_window": 4,
    "use_sliding_window": True,
    "layer_types": ["sliding_attention", "full_attention"],
}
PROMPTS = [list(range(2, 13)), [20, 21]]


def tiny_config(model_type, **changes):
    if model_type == "gemma3":
        return transformers.Gemma3Config(text_config=tiny_config("gemma3_text", **changes), vision_config=VISION)
    config_class = transformers.CONFIG_MAPPING[model_type]
    fields = {*config_class.__dataclass_fields__, *config_class.attribute_map}
    sizes = {key: value for key, value in SIZES.items() if key in fields}
    return config_class(**sizes | changes)


def tiny_network(auto_class, model_type, **changes):
    with no_hub_kernels(), torch.random.fork_rng():
        torch.manual_seed(0)
        return auto_class.from_config(tiny_config(model_type, **changes)).eval()


@pytest.mark.parametrize("model_type", sorted(TREE_ATTENTION))
@torch.no_grad()
def test_tree_attention_matches_the_library_past_a_sliding_window(model_type):
    network = tiny_network(transformers.AutoModelForCausalLM, model_type)
    tips = [[*PROMPTS[0], 30, 33, 36], [*PROMPTS[0], 31, 34, 37], [*PROMPTS[1], 32, 35, 38]]
    wanted = [network(torch.tensor([ids])).logits[0] for ids in tips]
    assert use_trees(network, 64)

    ids, layout = pack(tips, network.device)
    read = run_packed(network, ids, layout.positions, causal_attention(layout)).logits[0]
    torch.testing.assert_close(read, torch.cat(wanted), atol=1e-3, rtol=1e-3)
    trees = Trees(network, PROMPTS)
    for parents, position in (([0, 0, 1], -3), ([0, 1, 2], -2), ([0, 1, 2], -1)):
        trees.extend(torch.tensor(parents), torch.tensor([ids[position] for ids in tips]))
        last = torch.stack([logits[position] for logits in wanted])
        torch.testing.assert_close(trees.logits, last, atol=1e-3, rtol=1e-3)


LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [4.0] * 4, "factor": 4.0}


@pytest.mark.parametrize(
    ("model_type", "changes"),
    [
        ("gemma2", {}),  # caps its attention scores
        ("gemma3", {"use_bidirectional_attention": True}),
        ("phi3", {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 16}),
    ],
)
def test_other_kinds_of_attention_are_left_to_the_library(model_type, changes):
    assert not use_trees(tiny_network(transformers.AutoModelForCausalLM, model_type, **changes), 64)


@pytest.mark.parametrize("model_type", sorted(PACKED_PRODUCTS))
@torch.no_grad()
def test_packed_products_match_the_library(model_type, monkeypatch):
    monkeypatch.setattr(products, "_MIN_WEIGHTS", 0)
    inputs = {"input_ids": torch.tensor(PROMPTS[:1])}
    auto_class = transformers.AutoModelForCausalLM
    if model_type in ("bart", "mt5", "t5"):
        auto_class = transformers.AutoModelForSeq2SeqLM
        inputs["decoder_input_ids"] = torch.tensor(PROMPTS[1:])
    elif "bert" in model_type or model_type in ("electra", "mpnet"):
        auto_class = transformers.AutoModelForSequenceClassification
    network = tiny_network(auto_class, model_type)
    wanted = network(**inputs).logits
    products.pack_products(network, Hardware.of("cpu"))
    if not any(isinstance(module, products.PackedLinear) for module in network.modules()):
        pytest.skip("this CPU does not pack")
    torch.testing.assert_close(network(**inputs).logits, wanted, atol=1e-3, rtol=1e-3)
