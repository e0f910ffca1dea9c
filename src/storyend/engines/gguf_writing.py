"""Writes a Hugging Face model, or a LoRA adapter for it, as a GGUF file for llama.cpp."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from storyend.errors import StoryEndError
from storyend.storage.arrays import StoredArray, stored_arrays

ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3, "granite": gguf.MODEL_ARCH.GRANITE}
# llama.cpp knows a tokenizer's way of splitting text by name. These are by the first step in tokenizer.json.
_PRE_TOKENIZERS = {"Split": "llama-bpe", "Digits": "smollm", "ByteLevel": "gpt-2"}
_QUANTIZATION = gguf.GGMLQuantizationType.Q8_0
_CHUNK_ROWS = 4096
_LORA_NAME = re.compile(r"adapter\.(.+)/lora_([AB])/default/weight")


class ModelFiles:
    """The folder of a decoder with Llama's layout and a byte-level BPE tokenizer."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder
        self.config = self._json("config.json")
        self.rope = self.config.get("rope_parameters") or self.config.get("rope_scaling") or self.config
        is_known = self.config.get("model_type") in ARCHITECTURES
        if not is_known or self.rope.get("rope_type", "default") != "default":
            raise self._unsupported(f"it is not a {', '.join(ARCHITECTURES)} model with plain rotary positions")

    def write(self, target: Path, on_step: Callable[[int, int], None]) -> None:
        """Quantises one tensor at a time, so it needs little memory. `on_step` counts the tensors."""
        arrays = self._arrays()
        writer = gguf.GGUFWriter(target, self.config["model_type"])
        self._add_sizes(writer)
        self._add_tokenizer(writer)
        for name, array in arrays.items():
            if _is_quantized(array):
                shape = gguf.quant_shape_to_byte_shape(array.shape, _QUANTIZATION)
                writer.add_tensor_info(name, shape, np.dtype(np.uint8), math.prod(shape), _QUANTIZATION)
            else:
                writer.add_tensor_info(name, array.shape, np.dtype(np.float32), 4 * math.prod(array.shape))
        try:
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_ti_data_to_file()
            for done, (name, array) in enumerate(arrays.items(), start=1):
                if _is_quantized(array):
                    data = np.concatenate([gguf.quantize(rows, _QUANTIZATION) for rows in array.chunks(_CHUNK_ROWS)])
                else:
                    data = array.read()
                writer.write_tensor_data(_in_rotary_order(name, data, self.config))
                on_step(done, len(arrays))
        finally:
            writer.close()

    def _arrays(self) -> dict[str, StoredArray]:
        """By their names in llama.cpp."""
        arrays = {}
        for file in sorted(self.folder.glob("model*.safetensors")):
            for name, array in stored_arrays(file).items():
                arrays[_llama_name(name, self.config)] = array
        return arrays

    def _add_sizes(self, writer: gguf.GGUFWriter) -> None:
        config = self.config
        head_width = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
        writer.add_name(self.name)
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        writer.add_vocab_size(config["vocab_size"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_head_count(config["num_attention_heads"])
        writer.add_head_count_kv(config["num_key_value_heads"])
        writer.add_key_length(head_width)
        writer.add_value_length(head_width)
        writer.add_rope_dimension_count(head_width)
        writer.add_rope_freq_base(self.rope.get("rope_theta", 10_000.0))
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        if config["model_type"] == "granite":
            writer.add_attention_scale(config["attention_multiplier"])
            writer.add_embedding_scale(config["embedding_multiplier"])
            writer.add_residual_scale(config["residual_multiplier"])
            writer.add_logit_scale(config["logits_scaling"])

    def _add_tokenizer(self, writer: gguf.GGUFWriter) -> None:
        tokenizer = self._json("tokenizer.json")
        splitter = tokenizer.get("pre_tokenizer") or {}
        first_step = splitter.get("pretokenizers", [splitter])[0].get("type")
        if tokenizer["model"].get("type") != "BPE" or first_step not in _PRE_TOKENIZERS:
            raise self._unsupported("its tokenizer is not a byte-level BPE")

        tokens = [f"[PAD{index}]" for index in range(self.config["vocab_size"])]
        types = [gguf.TokenType.UNUSED] * len(tokens)
        for token, index in tokenizer["model"]["vocab"].items():
            tokens[index], types[index] = token, gguf.TokenType.NORMAL
        for added in tokenizer["added_tokens"]:
            tokens[added["id"]] = added["content"]
            types[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(_PRE_TOKENIZERS[first_step])
        writer.add_token_list(tokens)
        writer.add_token_types(types)

        special = gguf.SpecialVocab(self.folder, load_merges=True, n_vocab=len(tokens))
        if not special.chat_template:
            raise self._unsupported("it has no chat template")
        special.add_special_token = {"bos": False, "eos": False}  # as in transformers, only the template adds these
        special.add_to_gguf(writer, quiet=True)

    def _json(self, name: str) -> dict[str, Any]:
        return dict(json.loads((self.folder / name).read_bytes()))

    def _unsupported(self, reason: str) -> StoryEndError:
        return StoryEndError(
            f"storyend cannot convert {self.name}: {reason}. Name another base, or convert it with llama.cpp's own "
            "script and pass --model gguf:FILE."
        )


def write_adapter(arrays: Mapping[str, StoredArray], config: Mapping[str, Any], target: Path) -> None:
    """`arrays` are a checkpoint's LoRA matrices, and `config` is the base model's."""
    writer = gguf.GGUFWriter(target, config["model_type"])
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    rank = 0
    for stored_name, array in arrays.items():
        match = _LORA_NAME.fullmatch(stored_name)
        if match is None:
            raise ValueError(f"{stored_name} is not a LoRA matrix")
        name = _llama_name(match[1].replace("/", ".") + ".weight", config)
        if match[2] == "A":
            rank = array.shape[0]
            writer.add_tensor(f"{name}.lora_a", array.read())
        else:
            writer.add_tensor(f"{name}.lora_b", _in_rotary_order(name, array.read(), config))
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, 2.0 * rank)  # as `pretrained.lora` sets it
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _is_quantized(array: StoredArray) -> bool:
    block_size, _ = gguf.GGML_QUANT_SIZES[_QUANTIZATION]
    return len(array.shape) == 2 and array.shape[1] % block_size == 0


def _llama_name(name: str, config: Mapping[str, Any]) -> str:
    names = _name_map(config["model_type"], config["num_hidden_layers"])
    llama_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
    if llama_name is None:
        raise ValueError(f"llama.cpp has no place for {name}")
    return llama_name


@cache
def _name_map(model_type: str, layers: int) -> gguf.TensorNameMap:
    return gguf.get_tensor_name_map(ARCHITECTURES[model_type], layers)


def _in_rotary_order(name: str, rows: NDArray[Any], config: Mapping[str, Any]) -> NDArray[Any]:
    """Reorders the rows of queries and keys: transformers rotates a head's two halves, and llama.cpp its pairs."""
    if ".attn_q." in name:
        heads = config["num_attention_heads"]
    elif ".attn_k." in name:
        heads = config["num_key_value_heads"]
    else:
        return rows
    halves = rows.reshape(heads, 2, len(rows) // heads // 2, *rows.shape[1:])
    return halves.swapaxes(1, 2).reshape(rows.shape)
