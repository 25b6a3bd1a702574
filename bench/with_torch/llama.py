"""With `bf16` the frozen weights are bf16, and so is the adapters' arithmetic, by autocast. With
`transposed` those weights are [outputs, inputs], like nn.Linear's."""

import json

import torch
import worker
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from with_torch.running import Weights, adam, compiled, read_weights, tensor, train

CONFIG = json.loads(worker.read("config").tobytes())
DEPTH = CONFIG["hidden_size"] // CONFIG["num_attention_heads"]
DTYPE = torch.bfloat16 if worker.wants("bf16") else torch.float32
# An adapter's alpha is twice its rank.
SCALE = 2


def norm(x: Tensor, weight: Tensor) -> Tensor:
    return functional.rms_norm(x, weight.shape, weight.float(), CONFIG["rms_norm_eps"]).to(DTYPE)


def block(own: Weights, x: Tensor, cosine: Tensor, sine: Tensor) -> Tensor:
    def change(name: str, x: Tensor) -> Tensor:
        return (x @ own[f"{name}.a"] * SCALE) @ own[f"{name}.b"]

    def linear(name: str, x: Tensor) -> Tensor:
        return x @ own[f"{name}.weight"] + change(name, x)

    def rotated(x: Tensor) -> Tensor:
        first, second = x.chunk(2, -1)
        return torch.cat([first * cosine - second * sine, first * sine + second * cosine], -1)

    h = norm(x, own["attention_norm.weight"])
    parts = ("attention.query", "attention.key", "attention.value")
    joined = (h @ own["attention.joined.weight"]).split([own[f"{p}.b"].shape[1] for p in parts], -1)
    q, k, v = (
        (y + change(name, h)).unflatten(-1, (-1, DEPTH)).transpose(1, 2)
        for name, y in zip(parts, joined, strict=True)
    )
    attended = functional.scaled_dot_product_attention(
        rotated(q), rotated(k), v, is_causal=True, enable_gqa=True
    )
    x = x + linear("attention.output", attended.transpose(1, 2).flatten(2))
    h = norm(x, own["mlp_norm.weight"])
    return x + linear("down", functional.silu(linear("gate", h)) * linear("up", h))


def final_loss(x: Tensor, weight: Tensor, table: Tensor, targets: Tensor) -> Tensor:
    logits = functional.linear(norm(x, weight), table).float()
    return functional.cross_entropy(logits.flatten(0, 1), targets.flatten())


def lora() -> None:
    frozen = {name: weight.to(DTYPE) for name, weight in read_weights().items()}
    if worker.wants("transposed"):
        frozen |= {n: w.t().contiguous().t() for n, w in frozen.items() if n.startswith("blocks.")}
    with safe_open(worker.problem_path(), "np") as problem:
        names = [name for name in problem.keys() if name.startswith("adapters.")]
    adapters = {n.removeprefix("adapters."): tensor(worker.read(n)).requires_grad_() for n in names}
    blocks = [
        {n.removeprefix(start): w for n, w in (frozen | adapters).items() if n.startswith(start)}
        for start in (f"blocks.{i}." for i in range(CONFIG["num_hidden_layers"]))
    ]
    # One block is compiled for all. The whole model takes many minutes.
    run_block, run_loss = compiled(block), compiled(final_loss)
    rates = CONFIG["rope_theta"] ** -(torch.arange(0, DEPTH, 2, device=worker.PLATFORM) / DEPTH)

    def loss(window: Tensor, state: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        angles = torch.arange(window.shape[1] - 1, device=worker.PLATFORM)[:, None] * rates
        cosine, sine = angles.cos().to(DTYPE), angles.sin().to(DTYPE)
        table = frozen["embedding.weight"]
        x = table[window[:, :-1]].float()
        with torch.autocast(worker.PLATFORM, torch.bfloat16, enabled=worker.wants("bf16")):
            for own in blocks:
                x = run_block(own, x, cosine, sine)
            return run_loss(x, frozen["norm.weight"], table, window[:, 1:]), state

    train(loss, adapters, [], adam(adapters.values(), 1e-4))
