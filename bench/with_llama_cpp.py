"""llama.cpp's side, through the C functions that llama-cpp-python binds.

A variant has the type of the weights, and `flash` for its flash attention.
"""

import ctypes
import json
import logging
import os
import sys
from typing import Any

import gguf
import llama_cpp
import numpy as np
import worker
from numpy.typing import NDArray

CONFIG = json.loads(worker.read("config").tobytes())
PROMPT = worker.read("prompt").tolist()
TYPE = next(each for each in ("f32", "f16", "bf16", "q8_0") if worker.wants(each))
LAYERS = {
    "attention_norm": "attn_norm",
    "attention.query": "attn_q",
    "attention.key": "attn_k",
    "attention.value": "attn_v",
    "attention.output": "attn_output",
    "mlp_norm": "ffn_norm",
    "gate": "ffn_gate",
    "up": "ffn_up",
    "down": "ffn_down",
}


def write_model(path: str) -> None:
    depth = CONFIG["hidden_size"] // CONFIG["num_attention_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(CONFIG["max_position_embeddings"])
    writer.add_embedding_length(CONFIG["hidden_size"])
    writer.add_feed_forward_length(CONFIG["intermediate_size"])
    writer.add_block_count(CONFIG["num_hidden_layers"])
    writer.add_head_count(CONFIG["num_attention_heads"])
    writer.add_head_count_kv(CONFIG["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(CONFIG["rms_norm_eps"])
    writer.add_rope_freq_base(CONFIG["rope_theta"])
    writer.add_vocab_size(CONFIG["vocab_size"])
    writer.add_tokenizer_model("none")

    def add(name: str, weight: NDArray[Any]) -> None:
        kind = gguf.GGMLQuantizationType[TYPE.upper() if weight.ndim == 2 else "F32"]
        stored = gguf.quants.quantize(np.ascontiguousarray(weight), kind)
        writer.add_tensor(f"{name}.weight", stored, raw_dtype=kind)

    add("token_embd", worker.read("model.embedding.weight"))
    add("output_norm", worker.read("model.norm.weight"))
    for i in range(CONFIG["num_hidden_layers"]):
        for ours, theirs in LAYERS.items():
            weight = worker.read(f"model.blocks.{i}.{ours}.weight").T
            if theirs in ("attn_q", "attn_k"):
                # It rotates adjacent features.
                halves = weight.reshape(-1, 2, depth // 2, weight.shape[1])
                weight = halves.swapaxes(1, 2).reshape(weight.shape)
            add(f"blk.{i}.{theirs}", weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def open_context(path: str, length: int) -> Any:
    llama_cpp.llama_backend_init()
    model = llama_cpp.llama_model_load_from_file(
        path.encode(), llama_cpp.llama_model_default_params()
    )
    settings = llama_cpp.llama_context_default_params()
    settings.n_ctx = length
    settings.n_threads = settings.n_threads_batch = len(os.sched_getaffinity(0))
    settings.flash_attn_type = int(worker.wants("flash"))
    return llama_cpp.llama_init_from_model(model, settings)


def main() -> None:
    logging.getLogger("llama-cpp-python").setLevel(logging.CRITICAL)
    length = int(worker.read("length")[0])
    path = f"{sys.argv[3]}.gguf"
    # In a process of its own, so that converting does not count as its memory.
    if os.fork() == 0:
        write_model(path)
        os._exit(0)
    os.wait()
    context = open_context(path, len(PROMPT) + length)

    def logits_after(tokens: list[int]) -> NDArray[Any]:
        given = (ctypes.c_int32 * len(tokens))(*tokens)
        if llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(given, len(tokens))) != 0:
            sys.exit("llama_decode failed")
        logits = llama_cpp.llama_get_logits_ith(context, -1)
        return np.ctypeslib.as_array(logits, (CONFIG["vocab_size"],))

    def keep(tokens: int) -> None:
        llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(context), 0, tokens, -1)

    logits_after(PROMPT[:-1])
    logits = logits_after(PROMPT[-1:]).copy()
    worker.write_results({"logits": logits})

    def llama_prompt(count: int) -> float:
        for _ in range(count):
            keep(0)
            logits_after(PROMPT).argmax()
        return 0

    def llama_decode(count: int) -> float:
        for _ in range(count):
            keep(len(PROMPT))
            token = logits.argmax()
            for _ in range(length):
                token = logits_after([int(token)]).argmax()
        return 0

    worker.serve(llama_prompt if worker.task() == "llama_prompt" else llama_decode)


if __name__ == "__main__":
    main()
