"""The layers of systole/nn.hpp. `Conv` is `conv` and a bias, so it has no case."""

import jax
import jax.numpy as jnp
from jax import lax

from conformance.dtypes import Array

from .case import Case, Inputs


def standardised(x: jax.Array, axis: int) -> jax.Array:
    wide = x.astype(jnp.promote_types(x.dtype, jnp.float32))
    return (wide - wide.mean(axis, keepdims=True)) * lax.rsqrt(wide.var(axis, keepdims=True) + 1e-5)


def rms_norm(x: jax.Array, weight: jax.Array) -> jax.Array:
    wide = x.astype(jnp.promote_types(x.dtype, jnp.float32))
    return (wide * lax.rsqrt((wide**2).mean(-1, keepdims=True) + 1e-6) * weight).astype(x.dtype)


def dropout(x: jax.Array, key: jax.Array) -> jax.Array:
    return jnp.where(jax.random.bernoulli(key, jnp.float32(0.75), x.shape), x / 0.75, 0)


def lstm(xs: jax.Array, inputs: jax.Array, hidden: jax.Array, bias: jax.Array) -> jax.Array:
    State = tuple[jax.Array, jax.Array]

    def step(state: State, projected: jax.Array) -> tuple[State, jax.Array]:
        i, f, g, o = jnp.split(projected + state[0] @ hidden, 4, -1)
        cell = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
        y = jax.nn.sigmoid(o) * jnp.tanh(cell)
        return (y, cell), y

    start = jnp.zeros_like(xs[0])
    return lax.scan(step, (start, start), xs @ inputs + bias)[1]


def gru(
    xs: jax.Array, inputs: jax.Array, hidden: jax.Array, bias: jax.Array, hidden_bias: jax.Array
) -> jax.Array:
    def step(h: jax.Array, projected: jax.Array) -> tuple[jax.Array, jax.Array]:
        x_r, x_z, x_n = jnp.split(projected, 3, -1)
        h_r, h_z, h_n = jnp.split(h @ hidden + hidden_bias, 3, -1)
        candidate = jnp.tanh(x_n + jax.nn.sigmoid(x_r + h_r) * h_n)
        y = candidate + jax.nn.sigmoid(x_z + h_z) * (h - candidate)
        return y, y

    return lax.scan(step, jnp.zeros_like(xs[0]), xs @ inputs + bias)[1]


def recurrent(s: Inputs, gates: int, biases: int) -> list[Array]:
    """It has as many inputs as hidden units."""
    width, length = max(s.side // 8, 8), max(s.side // 40, 4)
    weights = [s.floats(width, gates * width, low=-0.1, high=0.1) for _ in range(2)]
    vectors = [s.floats(gates * width, low=-1, high=1) for _ in range(biases)]
    return [s.floats(length, length, width), *weights, *vectors]


def with_vectors(s: Inputs) -> list[Array]:
    return [s.floats(), s.floats(s.side), s.floats(s.side)]


CASES = [
    Case(
        "nn::Linear",
        lambda s: [*(s.floats(s.side // 2, s.side // 2) for _ in range(2)), s.floats(s.side // 2)],
        lambda x, weight, bias: x @ weight + bias,
    ),
    Case("nn::Embedding", lambda s: [s.integers(s.side), s.floats()], lambda i, table: table[i]),
    Case("nn::Dropout", lambda s: [s.floats(), s.key()], dropout, is_compared=False),
    Case(
        "nn::LayerNorm",
        with_vectors,
        lambda x, weight, bias: (standardised(x, -1) * weight + bias).astype(x.dtype),
    ),
    Case("nn::RMSNorm", lambda s: with_vectors(s)[:2], rms_norm),
    Case(
        "nn::BatchNorm",
        with_vectors,
        lambda x, weight, bias: (standardised(x, 0) * weight + bias).astype(x.dtype),
    ),
    Case("nn::LSTM", lambda s: recurrent(s, 4, 1), lstm),
    Case("nn::GRU", lambda s: recurrent(s, 3, 2), gru),
]
