"""Two image classifiers with batch norm. Rewritten, a depthwise convolution is a sum of slices."""

import jax
import jax.numpy as jnp
import optax
import worker
from classifiers import GEOMETRY, MOMENTUM, RATE, Features, plain_features, residual_features
from jax import lax

from with_jax.running import Weights, cross_entropy, read_weights, train

Averages = list[tuple[jax.Array, jax.Array]]


def convolve(x: jax.Array, weight: jax.Array, stride: int, padding: int, groups: int) -> jax.Array:
    if groups == 1 or not worker.wants("rewritten"):
        widths, layout = [(padding, padding)] * 2, ("NHWC", "HWIO", "NHWC")
        return lax.conv_general_dilated(x, weight, [stride] * 2, widths, None, None, layout, groups)
    size, taps = x.shape[1], range(len(weight))
    x = jnp.pad(x, ((0, 0), (padding, padding), (padding, padding), (0, 0)))
    terms = [
        x[:, i : i + size : stride, j : j + size : stride] * weight[i, j, 0]
        for i in taps
        for j in taps
    ]
    return sum(terms[1:], terms[0])


def train_classifier(features: Features) -> None:
    def loss(weights: Weights, state: Averages, records: jax.Array) -> tuple[jax.Array, Averages]:
        averages = list(state)

        def layer(i: int, x: jax.Array) -> jax.Array:
            x = convolve(x, weights[f"layers.{i}.conv.weight"], *GEOMETRY[i])
            mean, variance, count = x.mean((0, 1, 2)), x.var((0, 1, 2)), x[..., 0].size
            unbiased = variance * (count / (count - 1))
            averages[i] = 0.9 * state[i][0] + 0.1 * mean, 0.9 * state[i][1] + 0.1 * unbiased
            scale = lax.rsqrt(variance + 1e-5) * weights[f"layers.{i}.norm.weight"]
            return (x - mean) * scale + weights[f"layers.{i}.norm.bias"]

        images = (records[:, 1:].astype(jnp.float32) / 128 - 1).reshape(-1, 32, 32, 3)
        pooled = features(layer, jax.nn.relu, images).mean((1, 2))
        logits = pooled @ weights["output.weight"] + weights["output.bias"]
        return cross_entropy(logits, records[:, 0].astype(jnp.int32)), averages

    start = read_weights()
    biases = [start[f"layers.{i}.norm.bias"] for i in range(len(GEOMETRY))]
    initial = [(jnp.zeros_like(bias), jnp.ones_like(bias)) for bias in biases]
    train(loss, start, initial, optax.sgd(RATE, MOMENTUM))


def resnet() -> None:
    train_classifier(residual_features)


def depthwise() -> None:
    train_classifier(plain_features)
