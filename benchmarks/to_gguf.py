"""Convert a SmolLM2 or SmolLM3 chat model to a Q8_0 GGUF file that `--model local:` takes.

Run: python benchmarks/to_gguf.py HuggingFaceTB/SmolLM3-3B SmolLM3-3B.gguf
"""

import argparse
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download

FILES = ["*.json", "*.jinja", "model*.safetensors"]
# SmolLM3's template offers tools, but leaves past calls out, so llama.cpp cannot learn their form.
PLAIN_REPLY = """{{- content.lstrip("\\n") + "<|im_end|>\\n" -}}"""
REPLY_WITH_CALLS = """{{- content.lstrip("\\n") -}}
{%- for call in message.tool_calls or [] -%}
{{- '<tool_call>\\n{"name": "' + call.function.name + '", "arguments": ' -}}
{{- call.function.arguments | tojson -}}{{- '}\\n</tool_call>' -}}
{%- endfor -%}{{- "<|im_end|>\\n" -}}"""


def tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """A safetensors file is a JSON header and raw bytes. bfloat16 is the top half of a float32."""
    data = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    for name, about in json.loads(data[8:start].tobytes()).items():
        if name != "__metadata__":
            assert about["dtype"] == "BF16", f"{name} is {about['dtype']}, not BF16"
            halves = data[start:][slice(*about["data_offsets"])].view(np.uint16)
            yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(about["shape"])


def describe(writer: Any, folder: Path, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    added = {each["content"]: each for each in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | {text: each["id"] for text, each in added.items()}
    tokens = sorted(vocabulary, key=vocabulary.get)
    kinds = dict.fromkeys(tokens, gguf.TokenType.NORMAL)
    for text, each in added.items():  # a control token, unlike <tool_call>, is never shown
        kinds[text] = gguf.TokenType.CONTROL if each["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe" if config["model_type"] == "smollm3" else "smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(list(kinds.values()))
    special = gguf.SpecialVocab(folder, load_merges=True)
    special.chat_template = str(special.chat_template).replace(PLAIN_REPLY, REPLY_WITH_CALLS)
    special.add_to_gguf(writer, quiet=True)


def convert(repository: str, target: Path) -> None:
    folder = Path(snapshot_download(repository, allow_patterns=FILES))
    config = json.loads((folder / "config.json").read_bytes())
    writer, kind = gguf.GGUFWriter(target, config["model_type"]), gguf.GGMLQuantizationType.Q8_0
    describe(writer, folder, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    shards = sorted(folder.glob("model*.safetensors"))
    for name, weights in chain.from_iterable(map(tensors, shards)):
        if "q_proj" in name or "k_proj" in name:  # llama.cpp pairs up rotary dimensions otherwise
            paired = weights.reshape(-1, 2, head // 2, weights.shape[1]).swapaxes(1, 2)
            weights = paired.reshape(weights.shape)
        new_name = names.get_name(name, try_suffixes=(".weight",)) or name
        if weights.ndim == 1:
            writer.add_tensor(new_name, weights)
        else:
            writer.add_tensor(new_name, gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("target", type=Path)
    convert(**vars(parser.parse_args()))
