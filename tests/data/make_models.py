"""Writes the expected values of layers and models, with the real PyTorch and transformers.

Run it with the Python of `make bench`: build/peers/bin/python tests/data/make_models.py
"""

import json
import sys
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file
from torch.nn import functional
from transformers.models.gptj import modeling_gptj
from transformers.models.llama import modeling_llama

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1] / "bench"))

from vgg19_torch import solve, vgg19  # noqa: E402

TEXTS = [
    "The mill's wheel won't turn; we've waited 1,024 days, and they'll wait 3.5 more. I'M SURE.",
    "Übergrößen, café, naïve, smørbrød; Příliš žluťoučký kůň; İstanbul'da",
    "Река замёрзла в декабре. Το ποτάμι πάγωσε.",
    "河在十二月结冰了。川は十二月に凍った。강이 얼었다.",
    "تجمد النهر في ١٢ ديسمبر. הנהר קפא. नदी दिसंबर में जम गई। แม่น้ำกลายเป็นน้ำแข็ง",
    "\U0001f469\u200d\U0001f52c\U0001f1f3\U0001f1ff e\u0301 \u00bd \u2167 x\u00b2 \U0001d4d0",
    "  two spaces,\ta tab,\n\n\nlines \r\n\u00a0\u2003\u3000\x85\x1c\u180e \u180e\u200b end   ",
    "if (x->y[0] != 'a') { return; }// ---------------- aaaaaaaaaaaaaaaaa",
    "one <|endoftext|> two<|endoftext|><|endoftext|",
]


def save(name, tensors, source=torch):
    save_file(
        {key: tensor.detach().contiguous().clone() for key, tensor in tensors.items()},
        HERE / f"{name}.safetensors",
        {"source": f"{source.__name__} {source.__version__}"},
    )


def gru(x, state, *weights):
    layer = torch.nn.GRU(4, 5)
    names = [name for name, _ in layer.named_parameters()]
    given = {name: weight.t() for name, weight in zip(names, weights, strict=True)}
    return torch.func.functional_call(layer, given, (x, state[None]))[0]


def conv(x, weight, bias):
    image, kernel = x.permute(0, 3, 1, 2), weight.permute(3, 2, 0, 1)
    return functional.conv2d(image, kernel, bias, 2, 1, groups=2).permute(0, 2, 3, 1)


def batch_norm(x, weight, bias):
    """A step of training, and then an evaluation with the averages that it left."""
    mean, variance = torch.zeros(4), torch.ones(4)
    ys = [
        functional.batch_norm(x.transpose(1, 2), mean, variance, weight, bias, training)
        for training in (True, False)
    ]
    return torch.stack(ys).transpose(2, 3)


def attention(q, k, v, **options):
    by_head = (x.transpose(1, 2) for x in (q, k, v))
    return functional.scaled_dot_product_attention(*by_head, **options).transpose(1, 2)


def multi_head(x, memory, q, k, v, out, bias):
    layer = torch.nn.MultiheadAttention(6, 2, batch_first=True)
    weights = {
        "in_proj_weight": torch.cat([q, k, v], 1).T,
        "in_proj_bias": bias[:3].flatten(),
        "out_proj.weight": out.T,
        "out_proj.bias": bias[3],
    }
    return torch.func.functional_call(layer, weights, (x, memory, memory))[0]


def rotary(x):
    """Llama's, and GPT-J's, at the positions 3 to 7."""
    angles = torch.arange(3, 8)[None, :, None] / 100 ** (torch.arange(0, 6, 2) / 6)
    both = torch.cat([angles, angles], -1)
    halves = modeling_llama.apply_rotary_pos_emb(x, x, both.cos(), both.sin(), unsqueeze_dim=2)[0]
    return torch.stack([halves, modeling_gptj.apply_rotary_pos_emb(x, angles.sin(), angles.cos())])


def layers():
    """For each case its inputs, its result y, and the gradients of sum(y * sin(0, 1, 2, ...))."""
    cases = {
        "gru": (gru, [(6, 3, 4), (3, 5), (4, 15), (5, 15), (15,), (15,)]),
        "conv": (conv, [(2, 7, 6, 4), (3, 2, 2, 6), (6,)]),
        "layer_norm": (
            lambda x, w, b: functional.layer_norm(x, [7], w, b),
            [(2, 3, 7), (7,), (7,)],
        ),
        "rms_norm": (lambda x, w: functional.rms_norm(x, [7], w, 1e-6), [(2, 3, 7), (7,)]),
        "batch_norm": (batch_norm, [(3, 5, 4), (4,), (4,)]),
        "causal": (
            lambda *qkv: attention(*qkv, is_causal=True, enable_gqa=True),
            [(2, 5, 6, 4), (2, 5, 2, 4), (2, 5, 2, 3)],
        ),
        "biased": (
            lambda q, k, v, mask: attention(q, k, v, attn_mask=mask, scale=0.3),
            [(2, 3, 2, 4), (2, 5, 2, 4), (2, 5, 2, 4), (2, 3, 5)],
        ),
        "multi_head": (multi_head, [(2, 3, 6), (2, 5, 6), *[(6, 6)] * 4, (4, 6)]),
        "rotary": (rotary, [(2, 5, 3, 6)]),
    }
    tensors = {}
    for name, (f, shapes) in cases.items():
        inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
        y = tensors[f"{name}.result"] = f(*inputs)
        (y.flatten() * torch.arange(float(y.numel())).sin()).sum().backward()
        for i, x in enumerate(inputs):
            tensors[f"{name}.inputs.{i}"], tensors[f"{name}.gradients.{i}"] = x, x.grad
    save("layers", tensors)


def narrow_vgg19():
    model, images, labels = vgg19(2, 64, 16, 5), torch.randn(2, 64, 64, 3), torch.tensor([1, 3])
    weights = {f"model.{name}": weight for name, weight in model.state_dict().items()}
    images = images.half()
    problem = weights | {"images": images, "labels": labels}
    save("vgg19", problem | solve(model, images.float(), labels))


def describe_gpt2(name, model, tokenizer, every):
    """Tokens, the logits of each token whose number divides by `every`, and greedy text."""
    prompt = "The river froze in December, and"
    tokens = tokenizer(prompt, return_tensors="pt")
    written = model.generate(**tokens, max_new_tokens=30, do_sample=False)[0]
    expected = {
        "tokens": {text: tokenizer(text)["input_ids"] for text in TEXTS},
        "prompt": prompt,
        "greedy": tokenizer.decode(written),
    }
    (HERE / f"{name}.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n")
    logits = model(written[None]).logits[0, :, ::every]
    save(name, {"tokens": written.int(), "logits": logits}, transformers)


def gpt2():
    name = "openai-community/gpt2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    describe_gpt2("gpt2", transformers.AutoModelForCausalLM.from_pretrained(name), tokenizer, 251)

    tokenizer = tokenizer.train_new_from_iterator(TEXTS, 320)
    sizes = {"vocab_size": 320, "n_positions": 64, "n_embd": 16, "n_layer": 2, "n_head": 2}
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)
    tiny = transformers.GPT2LMHeadModel(config).eval()
    for weight in tiny.parameters():
        weight.data += 0.3 * torch.randn(weight.shape)
    tiny.save_pretrained(HERE / "tiny-gpt2")
    tokenizer.save_pretrained(HERE / "tiny-gpt2")
    describe_gpt2("tiny-gpt2", tiny, tokenizer, 5)


if __name__ == "__main__":
    for make, dtype in ((layers, torch.double), (narrow_vgg19, torch.float), (gpt2, torch.float)):
        torch.manual_seed(0)
        torch.set_default_dtype(dtype)
        make()
