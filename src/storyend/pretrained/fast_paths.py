"""The types of model, by their `model_type`, for which each fast path is known to match transformers' own.

A test holds every entry to the library's forward pass. Any other model is run by the library's code, unchanged.
"""

# Only attention mixes their tokens, and it is plain causal attention, with or without a sliding window.
TREE_ATTENTION = frozenset(
    """cohere cohere2 exaone4 gemma gemma3 gemma3_text glm glm4 gpt2 gpt_bigcode gpt_neox granite granitemoe helium
    llama ministral mistral mixtral olmo olmo2 olmo3 olmoe opt phi phi3 qwen2 qwen3 qwen3_moe smollm3
    starcoder2""".split()
)
# They only call their linear layers. Others, such as Mamba, read a layer's matrix, which packing takes away.
PACKED_PRODUCTS = TREE_ATTENTION | frozenset(
    """albert bart bert bloom codegen deberta-v2 distilbert electra falcon gemma2 gpt_neo gpt_oss gptj modernbert mpnet
    mpt mt5 qwen2_moe roberta stablelm t5 xlm-roberta""".split()
)
