"""Writes tiny random models of Llama's family, and what `transformers` and `peft` make of them and
of SmolLM2. It needs torch, transformers and peft."""

import json
import shutil
from pathlib import Path

import peft
import torch
import transformers
from safetensors.torch import save_file
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers
from tokenizers import pre_tokenizers as cutters
from tokenizers import processors as finishers
from tokenizers.trainers import BpeTrainer

HERE = Path(__file__).parent
TEXTS = [
    "The river's bank isn't where THEY'LL wait; we've 1234567 reasons, and 3.14 more.",
    "  two  spaces,\ttabs\r\n\r\n\n  and a no-break\u00a0space\u180e\u3000 \n",
    "Příliš žluťoučký kůň. Съешь ещё булок. 猫と犬。 ١٢٣ ½ नमस्ते 🐈‍⬛",
    "cafe\u0301 A\u030a \u212b \u1112\u1161\u11ab <|im_end|><think>x</think>",
]
CHATS = [
    [{"role": "user", "content": "What is the capital of France?"}],
    [
        {"role": "system", "content": "  Be brief.\n"},
        {"role": "user", "content": "Ahoj, cafe\u0301!"},
        {"role": "assistant", "content": "<think>\nhm\n</think>\n\nHello."},
        {"role": "user", "content": "\n12 + 30?"},
    ],
]
WORD = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}DIGITS"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
TEMPLATE = """{{- bos_token }}
{%- for turn in messages %}
  {%- set words = turn.content.split('</think>')[-1] | trim %}
<|im_start|>{{ turn['role'] }}
{{ words }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}<|im_start|>assistant
{% if enable_thinking is false %}<think></think>{% endif %}
{% endif %}
"""
SIZES = {
    "vocab_size": 400,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
}
SCALING = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
CONFIGS = {
    "llama": transformers.LlamaConfig(**SIZES, head_dim=16, rope_parameters=SCALING),
    "qwen2": transformers.Qwen2Config(**SIZES, tie_word_embeddings=True, rms_norm_eps=1e-2),
    "qwen3": transformers.Qwen3Config(**SIZES, head_dim=16, tie_word_embeddings=True),
}


def tiny_tokenizer(is_llama):
    own = Tokenizer(models.BPE(ignore_merges=is_llama))
    word = Regex(WORD.replace("DIGITS", "{1,3}" if is_llama else ""))
    own.pre_tokenizer = cutters.Sequence(
        [cutters.Split(word, "isolated"), cutters.ByteLevel(False, use_regex=False)]
    )
    own.decoder = decoders.ByteLevel()
    alphabet = cutters.ByteLevel.alphabet()
    own.train_from_iterator(TEXTS, BpeTrainer(vocab_size=380, initial_alphabet=alphabet))
    if is_llama:
        # Its last tokens can then come only from whole words.
        whole = json.loads(own.to_str())
        del whole["model"]["merges"][-40:]
        own = Tokenizer.from_str(json.dumps(whole))
    own.add_special_tokens(["<|begin|>", "<|im_start|>", "<|im_end|>"])
    own.add_tokens([AddedToken(each, normalized=False) for each in ("<think>", "</think>")])
    if is_llama:
        first = [("<|begin|>", own.token_to_id("<|begin|>"))]
        around = finishers.TemplateProcessing("<|begin|> $A", special_tokens=first)
        own.post_processor = finishers.Sequence([finishers.ByteLevel(), around])
    else:
        own.normalizer = normalizers.NFC()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=own,
        eos_token="<|im_end|>",
        chat_template=TEMPLATE,
        **({"bos_token": "<|begin|>"} if is_llama else {}),
    )


def describe(name, model, tokenizer, every):
    """The logits are those of one token in `every`, computed in f32."""
    chats = [
        tokenizer.apply_chat_template(each, add_generation_prompt=True, return_dict=False)
        for each in CHATS
    ]
    with torch.no_grad():
        tokens = torch.tensor(chats[1])
        values = {"tokens": tokens.int(), "logits": model(tokens[None]).logits[0, :, ::every]}
        reply = model.generate(torch.tensor(chats[:1]), max_new_tokens=20, do_sample=False)
    save_file({k: v.contiguous() for k, v in values.items()}, HERE / f"{name}.safetensors")
    expected = {
        "tokens": {text: tokenizer.encode(text) for text in TEXTS},
        "as_text": tokenizer.encode(TEXTS[-1], split_special_tokens=True, add_special_tokens=False),
        "chats": [{"messages": m, "tokens": t} for m, t in zip(CHATS, chats, strict=True)],
        "reply": reply[0, len(chats[0]) :].tolist(),
    }
    (HERE / f"{name}.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n")


def compact(folder):
    for path in folder.glob("tokenizer.json"):
        path.write_text(json.dumps(json.loads(path.read_text()), ensure_ascii=False) + "\n")
    (folder / "README.md").unlink(missing_ok=True)


def adapt(name, model, **settings):
    """Adapters of `peft`, their logits, and their gradients for a loss that ignores some labels."""
    tuned = peft.get_peft_model(model, peft.LoraConfig(r=2, task_type="CAUSAL_LM", **settings))
    trained = {key: weight for key, weight in tuned.named_parameters() if weight.requires_grad}
    for weight in trained.values():
        weight.data = 0.2 * torch.randn(weight.shape)
    folder = HERE / f"{name}-lora"
    tuned.peft_config["default"].base_model_name_or_path = None
    tuned.save_pretrained(folder, save_embedding_layers=False)
    compact(folder)
    config = json.loads((folder / "adapter_config.json").read_text())
    config |= {"base_model_name_or_path": None, "target_modules": sorted(config["target_modules"])}
    (folder / "adapter_config.json").write_text(json.dumps(config) + "\n")
    tokens = torch.randint(0, 300, (2, 9))
    labels = torch.where(torch.arange(9) % 3 == 0, -100, tokens)
    result = tuned.eval()(tokens, labels=labels)
    result.loss.backward()
    values = {key.replace(".default", ""): weight.grad for key, weight in trained.items()}
    values |= {"tokens": tokens.int(), "labels": labels.int(), "loss": result.loss.detach()}
    save_file(values, folder / "expected.safetensors")


def tiny(kind):
    folder = HERE / f"tiny-{kind}"
    shutil.rmtree(folder, ignore_errors=True)
    tokenizer = tiny_tokenizer(kind == "llama")
    config = CONFIGS[kind]
    config.eos_token_id = [tokenizer.eos_token_id, 399]
    model = transformers.AutoModelForCausalLM.from_config(config)
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn(weight.shape)
    model.to(torch.float16 if kind == "qwen2" else torch.bfloat16).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    compact(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    describe(folder.name, model, tokenizer, 7)
    if kind == "llama":
        patterns = {"rank_pattern": {"v_proj": 3}, "alpha_pattern": {"1.mlp.up_proj": 1}}
        adapt(folder.name, model, target_modules="all-linear", lora_alpha=5, **patterns)


if __name__ == "__main__":
    torch.manual_seed(0)
    for each in CONFIGS:
        tiny(each)
    load = transformers.AutoModelForCausalLM.from_pretrained
    adapt("tiny-gpt2", load(HERE / "tiny-gpt2"), target_modules=["c_attn", "c_fc"], use_rslora=True)
    real = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer = transformers.AutoTokenizer.from_pretrained(real)
    # Some versions of `transformers` build the tokenizer of its class, and not that of its file.
    tokenizer.backend_tokenizer.pre_tokenizer = Tokenizer.from_pretrained(real).pre_tokenizer
    describe("smollm2", load(real, dtype=torch.float32), tokenizer, 251)
