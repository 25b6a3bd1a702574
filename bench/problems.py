"""The weights and data of each row, from fixed seeds."""

import json
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from worker import Tensors

CHARACTERS, FEATURES = 65, 64
VGG_DEPTHS = (2, 2, 4, 4, 4)
# The intervals that a lifted function's two arguments are drawn from.
DOMAINS = {
    "kepler": ((-3, 3), (0, 0.9)),
    "projectile": ((0.1, 1.4), (0, 0.05)),
    "mandelbrot": ((-2, 1), (-1.5, 1.5)),
}
# The shape of SmolLM2-135M.
LLAMA: dict[str, Any] = {
    "model_type": "llama",
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "max_position_embeddings": 8192,
    "rms_norm_eps": 1e-5,
    "rope_theta": 100000,
    "tie_word_embeddings": True,
}
Shapes = dict[str, tuple[int, ...]]


def normal(shape: tuple[int, ...], deviation: float, seed: int) -> NDArray[np.float32]:
    return np.random.default_rng(seed).standard_normal(shape, np.float32) * np.float32(deviation)


def batches(batch: int, context: int, count: int) -> NDArray[Any]:
    """[count, context + 1, batch] of a text that can be learnt: each token hints at the next."""
    steps = np.random.default_rng(0).geometric(0.4, (count * context + 1, batch))
    text = (steps.cumsum(axis=0) % CHARACTERS).astype(np.int32)
    return np.stack([text[i * context : (i + 1) * context + 1] for i in range(count)])


def recurrent_model(hidden: int, cell: Shapes) -> Tensors:
    """Weights of PyTorch's scale, with an embedding before the cell and a read-out after it."""
    random = np.random.default_rng(0)
    shapes = cell | {"output.weight": (hidden, CHARACTERS), "output.bias": (CHARACTERS,)}
    weights = {name: random.uniform(-1, 1, shape) / hidden**0.5 for name, shape in shapes.items()}
    weights["embedding.weight"] = random.normal(size=(CHARACTERS, FEATURES))
    return {f"model.{name}": weight.astype(np.float32) for name, weight in weights.items()}


def lstm_model(hidden: int) -> Tensors:
    shapes: Shapes = {}
    for i, inputs in enumerate((FEATURES, hidden)):
        shapes[f"layers.{i}.input_weight"] = (inputs, 4 * hidden)
        shapes[f"layers.{i}.hidden_weight"] = (hidden, 4 * hidden)
        shapes[f"layers.{i}.bias"] = (4 * hidden,)
    return recurrent_model(hidden, shapes)


def lstm(hidden: int, batch: int = 64, context: int = 50, corpus: int = 100) -> Tensors:
    return lstm_model(hidden) | {"batches": batches(batch, context, corpus)}


def custom_rnn(hidden: int = 256, batch: int = 64, context: int = 50, corpus: int = 100) -> Tensors:
    """Zhou's minimal gated unit, which none of the libraries has as a layer."""
    shapes: Shapes = {}
    for part in ("gate", "candidate"):
        shapes[f"{part}.input_weight"] = (FEATURES, hidden)
        shapes[f"{part}.hidden_weight"] = (hidden, hidden)
        shapes[f"{part}.bias"] = (hidden,)
    return recurrent_model(hidden, shapes) | {"batches": batches(batch, context, corpus)}


def lstm_sample(hidden: int, length: int) -> Tensors:
    """All draw a token as the greatest of the logits plus the same Gumbel noise."""
    noise = np.random.default_rng(1).gumbel(size=(length, CHARACTERS))
    return lstm_model(hidden) | {"noise": noise.astype(np.float32)}


def transformer(
    layers: int, heads: int, width: int, tokens: int, positions: int, biases: bool
) -> Tensors:
    matrices: Shapes = {"embedding": (tokens, width), "positions": (positions, width)}
    norms = ["norm"]
    for i in range(layers):
        for part in ("query", "key", "value", "output"):
            matrices[f"blocks.{i}.attention.{part}"] = (width, width)
        matrices[f"blocks.{i}.up"] = (width, 4 * width)
        matrices[f"blocks.{i}.down"] = (4 * width, width)
        norms += [f"blocks.{i}.attention_norm", f"blocks.{i}.mlp_norm"]
    weights: Tensors = {}
    for name, shape in (matrices | dict.fromkeys(norms, (width,))).items():
        weights[f"model.{name}.weight"] = normal(shape, 0.02, len(weights)) + (name in norms)
        if biases and name not in ("embedding", "positions"):
            weights[f"model.{name}.bias"] = normal(shape[-1:], 0.02, len(weights))
    return weights | {"heads": np.array([heads], np.int32)}


def gpt_small(batch: int = 12, context: int = 64, corpus: int = 100) -> Tensors:
    windows = np.ascontiguousarray(batches(batch, context, corpus).swapaxes(1, 2))
    return transformer(4, 4, 128, CHARACTERS, context, biases=False) | {"batches": windows}


def gpt2_decode(length: int) -> Tensors:
    """The likeliest token each time, from token 0 on."""
    model = transformer(12, 12, 768, 50257, 1024, biases=True)
    return model | {"length": np.array([length], np.int32)}


def llama_matrices() -> Shapes:
    """Those of the blocks."""
    width, inner = LLAMA["hidden_size"], LLAMA["intermediate_size"]
    shared = width // LLAMA["num_attention_heads"] * LLAMA["num_key_value_heads"]
    block = {
        "attention.query": (width, width),
        "attention.key": (width, shared),
        "attention.value": (width, shared),
        "attention.output": (width, width),
        "gate": (width, inner),
        "up": (width, inner),
        "down": (inner, width),
    }
    layers = range(LLAMA["num_hidden_layers"])
    return {f"blocks.{i}.{name}": shape for i in layers for name, shape in block.items()}


def llama_model() -> Tensors:
    """Each weight is exactly a bf16, as those of the real one are."""
    width, layers = LLAMA["hidden_size"], range(LLAMA["num_hidden_layers"])
    norms = ["norm", *(f"blocks.{i}.{n}_norm" for i in layers for n in ("attention", "mlp"))]
    shapes = llama_matrices() | {"embedding": (LLAMA["vocab_size"], width)}
    problem: Tensors = {"config": np.frombuffer(json.dumps(LLAMA).encode(), np.uint8)}
    for name, shape in (shapes | dict.fromkeys(norms, (width,))).items():
        weight = normal(shape, 0.02, len(problem)) + (name in norms)
        problem[f"model.{name}.weight"] = (weight.view(np.uint32) & 0xFFFF0000).view(np.float32)
    return problem


def llama(prompt: int, length: int) -> Tensors:
    """After the prompt, the likeliest token so many times."""
    tokens = np.random.default_rng(0).integers(0, LLAMA["vocab_size"], prompt, np.int32)
    return llama_model() | {"prompt": tokens, "length": np.array([length], np.int32)}


def lora(rank: int = 8, batch: int = 4, context: int = 128, corpus: int = 100) -> Tensors:
    """Every matrix of the blocks has an adapter, which is as after some steps."""
    windows = np.ascontiguousarray(batches(batch, context, corpus).swapaxes(1, 2))
    problem = llama_model() | {"batches": windows}
    for name, (inputs, outputs) in llama_matrices().items():
        problem[f"adapters.{name}.a"] = normal((inputs, rank), inputs**-0.5, len(problem))
        problem[f"adapters.{name}.b"] = normal((rank, outputs), 0.01, len(problem))
    return problem


def vgg19(batch: int = 8) -> Tensors:
    """Channels last. The first dense layer reads them first, as the published weights do."""
    shapes: Shapes = {}
    inputs = 3
    for stage, depth in enumerate(VGG_DEPTHS):
        for k in range(depth):
            shapes[f"stages.{stage}.{k}"] = (3, 3, inputs, min(64 << stage, 512))
            inputs = min(64 << stage, 512)
    shapes |= {"dense.0": (512 * 7 * 7, 4096), "dense.1": (4096, 4096), "dense.2": (4096, 1000)}
    problem: Tensors = {"images": normal((batch, 224, 224, 3), 1, 0)}
    for name, shape in shapes.items():
        deviation = (2 / int(np.prod(shape[:-1]))) ** 0.5
        problem[f"model.{name}.weight"] = normal(shape, deviation, len(problem))
        problem[f"model.{name}.bias"] = normal(shape[-1:], 0.02, len(problem))
    return problem


class Layer(NamedTuple):
    """A convolution that keeps the image's size but for its stride, and a batch norm."""

    window: int
    inputs: int
    outputs: int
    # The side of the image that it makes.
    size: int
    stride: int = 1
    groups: int = 1

    def weight_shape(self) -> tuple[int, ...]:
        return self.window, self.window, self.inputs // self.groups, self.outputs


def resnet20_layers() -> list[Layer]:
    """He's network for CIFAR-10, with a projection on the shortcut of a block that halves."""
    layers = [Layer(3, 3, 16, 32), *[Layer(3, 16, 16, 32)] * 6]
    for width, size in ((32, 16), (64, 8)):
        plain = Layer(3, width, width, size)
        halving = plain._replace(inputs=width // 2, stride=2)
        layers += [halving, plain, halving._replace(window=1), *[plain] * 4]
    return layers


def depthwise_layers() -> list[Layer]:
    """The first seven blocks of MobileNet, after a first layer that keeps the image's size."""
    layers = [Layer(3, 3, 32, 32)]
    for outputs, stride in ((64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1)):
        inputs, size = layers[-1].outputs, layers[-1].size // stride
        layers += [Layer(3, inputs, inputs, size, stride, inputs), Layer(1, inputs, outputs, size)]
    return layers


def classifier(layers: list[Layer], batch: int = 64, corpus: int = 10) -> Tensors:
    """As in CIFAR-10, a record is a label and an image's bytes. Each class has its own pattern."""
    random = np.random.default_rng(0)
    labels = random.integers(0, 10, (corpus, batch, 1))
    patterns = random.integers(0, 128, (10, 32 * 32 * 3))
    pixels = patterns[labels[..., 0]] + random.integers(0, 128, (corpus, batch, 32 * 32 * 3))
    problem: Tensors = {
        "batches": np.concatenate([labels, pixels], -1).astype(np.uint8),
        "geometry": np.array([(x.stride, x.window // 2, x.groups) for x in layers], np.int32),
        "model.output.weight": normal((layers[-1].outputs, 10), layers[-1].outputs ** -0.5, 0),
        "model.output.bias": normal((10,), 0.02, 1),
    }
    for i, layer in enumerate(layers):
        name, shape = f"model.layers.{i}", layer.weight_shape()
        deviation = (2 / int(np.prod(shape[:-1]))) ** 0.5
        problem[f"{name}.conv.weight"] = normal(shape, deviation, len(problem))
        problem[f"{name}.norm.weight"] = 1 + normal(shape[-1:], 0.1, len(problem))
        problem[f"{name}.norm.bias"] = normal(shape[-1:], 0.1, len(problem))
    return problem


def throws(batch: int = 100_000) -> Tensors:
    """Each row is a `Throw` of examples/bouncing_ball: speed, angle, drag, wind, restitution."""
    low, high = (2, -0.5, 0, -3, 0.6), (12, 1.2, 0.05, 3, 0.9)
    return {"throws": np.random.default_rng(0).uniform(low, high, (batch, 5))}


def pairs(function: str, count: int = 1_000_000) -> Tensors:
    random = np.random.default_rng(0)
    x, y = (random.uniform(low, high, count) for low, high in DOMAINS[function])
    return {"x": x, "y": y}


def floats(count: int) -> Tensors:
    return {"x": normal((count,), 1, 0)}


def two_matrices(size: int) -> Tensors:
    return {"left": normal((size, size), 1, 0), "right": normal((size, size), 1, 1)}


def vector_and_matrix(rows: int, columns: int) -> Tensors:
    return {"left": normal((1, rows), 1, 0), "right": normal((rows, columns), 1, 1)}


def two_matrices_f64(size: int) -> Tensors:
    left, right = np.random.default_rng(0).normal(size=(2, size, size))
    return {"left": left, "right": right}


def matrix(size: int, symmetric: bool) -> Tensors:
    a = np.random.default_rng(0).normal(size=(size, size))
    return {"matrix": a + a.T if symmetric else a}


def gaussian_process(points: int, features: int = 4) -> Tensors:
    """Noisy values of a smooth function, and the logarithms of the kernel's parameters."""
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (points, features))
    return {
        "x": x,
        "y": np.sin(x).sum(1) + random.normal(0, 0.1, points),
        "model.lengths": np.log(np.linspace(0.8, 1.5, features)),
        "model.variance": np.log([1.2]),
        "model.noise": np.log([0.05]),
    }
