"""The rows of the benchmark: their work, their targets, and the variants of each library."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import problems
from problems import CHARACTERS, FEATURES, LLAMA
from worker import PLATFORM, Tensors

# A variant is a list of words. `malloc` makes glibc keep freed memory, which spares page faults,
# `single` gives LAPACK one thread, and `compile` is torch.compile. The workers explain the rest.
Variants = tuple[str, ...]
TORCH = ("eager", "eager,malloc", "compile,malloc")


def on_platform(variants: Variants) -> Variants:
    """On a GPU, glibc and the CPU's flags do not matter, and PyTorch can replay a CUDA graph."""
    if PLATFORM == "cpu":
        return variants
    plain = [re.sub(",(malloc|flags|single)", "", v) for v in variants]
    plain = ["plain" if v == "malloc" else v for v in plain]
    graphs = [f"{v},graph" for v in plain if v.startswith(("eager", "compile")) and "cold" not in v]
    return tuple(dict.fromkeys(graphs + [v for v in plain if "compile" not in v]))


def lora_in_torch() -> Variants:
    """A processor without bf16 instructions runs PyTorch's bf16 far slower than its f32."""
    in_f32 = ("compile,malloc", "compile,transposed,malloc", "eager,transposed,malloc")
    if PLATFORM == "cpu" and "bf16" not in Path("/proc/cpuinfo").read_text():
        return in_f32
    return (*(f"{variant},bf16" for variant in in_f32), in_f32[-1])


@dataclass(frozen=True)
class Row:
    name: str
    task: str
    problem: Callable[[], Tensors]
    target: float
    # Those of the f32 matrix products in one unit, by their definition.
    multiply_adds: float = 0
    # The steps, tokens or calls that one run is counted as.
    units: int = 1
    systole: Variants = ("plain",)
    jax: Variants = ("plain", "malloc")
    torch: Variants = TORCH
    llama_cpp: Variants = ()
    # Of a result, relative to its largest element. This suits sums of thousands of f32 terms.
    tolerance: float = 2e-5
    # If given, that of the first gradients, in the 2-norm. `tolerance` is then for the losses.
    gradient_tolerance: float = 0
    trains: bool = False
    # Whether a run is a new process.
    starts: bool = False
    # Takes out of the results what a library is free to choose. It is not timed.
    canonical: Callable[[Tensors], Tensors] = dict
    # If memory is the limit, what one unit must read.
    bytes_read: float = 0


def with_fixed_signs(columns: str, rows: str | None, results: Tensors) -> Tensors:
    """Makes the largest entry of each column positive, and flips the matching row with it."""
    vectors = results[columns]
    signs = np.sign(np.take_along_axis(vectors, np.abs(vectors).argmax(0)[None], 0))
    return results | {columns: vectors * signs} | ({rows: results[rows] * signs.T} if rows else {})


def lstm_products(hidden: int) -> int:
    """For one token."""
    return (FEATURES + 3 * hidden) * 4 * hidden + hidden * CHARACTERS


def transformer_products(layers: int, width: int, tokens: int, context: int) -> int:
    """For one token, which sees half of the context on average."""
    return layers * (12 * width + context) * width + width * tokens


def vgg19_products() -> int:
    total, inputs = (512 * 7 * 7 + 4096 + 1000) * 4096, 3
    for stage, depth in enumerate(problems.VGG_DEPTHS):
        for _ in range(depth):
            outputs = min(64 << stage, 512)
            total, inputs = total + (224 >> stage) ** 2 * 9 * inputs * outputs, outputs
    return total


def llama_weights() -> int:
    shapes = [*problems.llama_matrices().values(), (LLAMA["vocab_size"], LLAMA["hidden_size"])]
    return sum(map(math.prod, shapes))


def training(name: str, problem: Callable[[], Tensors], target: float, forward: int) -> Row:
    """`loop` puts many steps into one launch, and `step` one."""
    task = name.rstrip("0123456789")
    jax = ("loop", "loop,malloc", "step,malloc", "loop,rewritten,malloc")
    return Row(name, task, problem, target, 3 * forward, 1, ("loop", "step"), jax, trains=True)


def classifier(name: str, layers: list[problems.Layer], target: float, jax: Variants) -> Row:
    """A step is long, so nothing is gained by a loop of them."""
    forward = 64 * sum(layer.size**2 * math.prod(layer.weight_shape()) for layer in layers)
    return Row(
        name,
        name.rstrip("0123456789"),
        partial(problems.classifier, layers),
        target,
        multiply_adds=3 * forward,
        systole=("step",),
        jax=jax,
        tolerance=2e-3,
        # A few of the millions of `relu`s have inputs so near zero that rounding decides their
        # derivatives. So PyTorch's own variants differ by 2%.
        gradient_tolerance=0.06,
        trains=True,
    )


def llama(name: str, target: float, systole: Variants, types: Variants) -> Row:
    """pip builds llama.cpp for the CPU alone."""
    theirs = tuple(each + more for each in types for more in ("", ",flash"))
    return Row(
        name,
        "_".join(name.split("_")[:2]),
        partial(problems.llama, PROMPT, DECODED),
        target,
        systole=systole,
        jax=(),
        torch=(),
        llama_cpp=theirs if PLATFORM == "cpu" else (),
        # Each side rounds the inputs of 210 products to 8 bits, and with int8 their weights too.
        tolerance=0.08,
    )


def llama_decode(precision: str, theirs: str, bytes_of_weight: float) -> Row:
    """A token reads every weight, and the keys and values so far, in bf16."""
    shapes = problems.llama_matrices()
    cached = sum(shape[1] for name, shape in shapes.items() if name.endswith(("key", "value")))
    return replace(
        llama(f"llama_decode_{precision}", 1, (precision,), (theirs,)),
        units=DECODED,
        bytes_read=bytes_of_weight * llama_weights() + 2 * cached * (PROMPT + DECODED / 2),
    )


def decomposition(name: str, symmetric: bool, columns: str, rows: str | None = None) -> Row:
    return Row(
        name,
        name,
        partial(problems.matrix, 256, symmetric),
        target=0.9,
        jax=("plain", "malloc", "malloc,single"),
        torch=("eager", "eager,malloc", "eager,malloc,single"),
        tolerance=1e-9,
        canonical=partial(with_fixed_signs, columns, rows),
    )


PROMPT, DECODED = 512, 32
PRODUCT_SIZE = 3072 if PLATFORM == "cpu" else 8192
# It measures the machine's peak rate of arithmetic.
PRODUCT = Row(
    "product",
    "product",
    partial(problems.two_matrices, PRODUCT_SIZE),
    target=0,
    multiply_adds=PRODUCT_SIZE**3,
    jax=("malloc",),
    torch=("eager,malloc",),
)
STREAM_SHAPE = (2**15, 2**12)
# It measures the memory's bandwidth.
STREAM = replace(
    PRODUCT,
    name="stream",
    problem=partial(problems.vector_and_matrix, *STREAM_SHAPE),
    multiply_adds=0,
    bytes_read=4 * math.prod(STREAM_SHAPE),
    tolerance=1e-4,
)

ROWS = (
    training("lstm128", partial(problems.lstm, 128), 1.5, 64 * 50 * lstm_products(128)),
    training("lstm512", partial(problems.lstm, 512), 1.15, 64 * 50 * lstm_products(512)),
    training(
        "gpt_small", problems.gpt_small, 1.3, 12 * 64 * transformer_products(4, 128, CHARACTERS, 64)
    ),
    training(
        "custom_rnn", problems.custom_rnn, 1.2, 64 * 50 * (2 * (FEATURES + 256) + CHARACTERS) * 256
    ),
    Row(
        "lstm_sample",
        "lstm_sample",
        partial(problems.lstm_sample, 256, 1000),
        target=1.4,
        multiply_adds=lstm_products(256),
        units=1000,
        jax=("plain", "rewritten", "rewritten,rows"),
        torch=("eager", "compile"),
    ),
    Row(
        "gpt2_decode",
        "gpt2_decode",
        partial(problems.gpt2_decode, 32),
        target=1.1,
        multiply_adds=transformer_products(12, 768, 50257, 32),
        units=32,
        jax=("rows", "step", "step,transposed", "step,rows", "step,rows,transposed"),
        torch=("eager", "eager,transposed", "compile,transposed"),
    ),
    llama("llama_prompt", 1.2, ("f32", "bf16", "int8"), ("f32", "f16", "bf16", "q8_0")),
    llama_decode("bf16", "bf16", 2),
    llama_decode("int8", "q8_0", 1 + 2 / 64),
    Row(
        "lora",
        "lora",
        problems.lora,
        target=1.5,
        # The frozen weights take part in the forward pass and in the gradient of their inputs.
        multiply_adds=2 * 4 * 128 * llama_weights(),
        systole=("step,bf16", "step,f32"),
        jax=(),
        torch=lora_in_torch(),
        # For bf16 beside f32.
        tolerance=0.01,
        gradient_tolerance=0.08,
        trains=True,
    ),
    Row("vgg19", "vgg19", problems.vgg19, target=1, multiply_adds=8 * vgg19_products()),
    classifier("resnet20", problems.resnet20_layers(), 1.2, ("step", "step,malloc")),
    classifier("depthwise", problems.depthwise_layers(), 1, ("step", "step,rewritten,malloc")),
    Row(
        "matmul_f64",
        "matmul_f64",
        partial(problems.two_matrices_f64, 1000),
        target=0.95,
        torch=("eager", "eager,malloc"),
        tolerance=1e-13,
    ),
    Row(
        "gp_gradient",
        "gp_gradient",
        partial(problems.gaussian_process, 1000),
        target=1.1,
        jax=("plain", "malloc", "malloc,single"),
        tolerance=1e-9,
    ),
    decomposition("eigh", symmetric=True, columns="eigenvectors"),
    decomposition("svd", symmetric=False, columns="u", rows="vh"),
    Row(
        "sort",
        "sort",
        partial(problems.floats, 2**20),
        target=2,
        jax=("malloc", "unstable", "unstable,malloc"),
        torch=("eager", "eager,malloc"),
        tolerance=0,
    ),
    Row(
        "lifted",
        "lifted",
        problems.throws,
        target=1.2,
        jax=("forward,malloc", "reverse,malloc", "forward,flags,malloc", "reverse,flags,malloc"),
        torch=("eager,malloc", "compile,malloc"),
        tolerance=1e-9,
    ),
    Row("dispatch", "dispatch", partial(problems.floats, 4), target=1.5, jax=("plain",), torch=()),
    Row(
        "first_step",
        "lstm",
        partial(problems.lstm, 128),
        target=4,
        systole=("step,cold",),
        jax=("step,cold",),
        torch=("eager,cold",),
        starts=True,
    ),
)
