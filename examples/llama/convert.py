"""Turning a Llama-family checkpoint on the Hugging Face hub into a GGUF file."""

from __future__ import annotations

import json
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches safetensors bf16)
import numpy as np
from tokenizers import Tokenizer

from schedc.cache import cache_folder

DEFAULT = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILE_TYPES = ("F16", "Q8_0", "Q4_0")


def fetch(repository, name):
    """A path to one of its files. The hub is asked only if it has never been fetched."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    kept = try_to_load_from_cache(repository, name)
    return kept if isinstance(kept, str) else hf_hub_download(repository, name)


def load_tokenizer(path=None):
    """From a tokenizer.json, by default that of the default model."""
    text = Path(path or fetch(DEFAULT, "tokenizer.json")).read_text(encoding="utf-8")
    try:
        tokenizer = Tokenizer.from_str(text)
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # since 1.0
    except Exception as error:  # the library raises no narrower class
        raise ValueError(f"cannot use {path} as a tokenizer: {error}") from error


def default_file(kind):
    """The default model with weights of this type, converted once."""
    path = cache_folder() / "models" / f"{DEFAULT.partition('/')[2]}-{kind}.gguf"
    if not path.exists():
        from safetensors.numpy import load_file

        config = json.loads(Path(fetch(DEFAULT, "config.json")).read_text())
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        write(partial, config, load_file(fetch(DEFAULT, "model.safetensors")), kind)
        partial.replace(path)
    return path


def write(path, config, tensors, kind):
    """The file has no vocabulary, which is left to a tokenizer. As in llama.cpp's own files, the
    matrix that gives the logits is not cut to four bits."""
    queries, keys = config["num_attention_heads"], config["num_key_value_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(queries)
    writer.add_head_count_kv(keys)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    writer.add_eos_token_id(config["eos_token_id"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, tensor in tensors.items():
        name = names.get_name(source, try_suffixes=(".weight",))
        if heads := queries if "attn_q" in name else keys if "attn_k" in name else 0:
            # A checkpoint's RoPE pairs the two halves of a head, and GGUF's pairs neighbours.
            halves = tensor.reshape(heads, 2, -1, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        own = "Q8_0" if kind == "Q4_0" and not name.startswith("blk.") else kind
        stored = gguf.GGMLQuantizationType["F32" if tensor.ndim == 1 else own]
        writer.add_tensor(name, gguf.quantize(tensor.astype(np.float32), stored), raw_dtype=stored)
    save(writer)


def save(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
