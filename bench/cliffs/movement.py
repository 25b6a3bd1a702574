"""Creation, manipulation and indexing"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .case import FULL, Case, Inputs, on_integers


def with_options(name: str, *options: Any, tag: str = "") -> Case:
    """For a function of one matrix, which JAX has with the same arguments."""
    return Case(name + tag, lambda s: [s.floats(), *options], getattr(jnp, name.partition("/")[0]))


def updates(name: str) -> list[Case]:
    """No row is named twice, since `set` would then be free to take either."""

    def peer(x: jax.Array, indices: list[Any], values: jax.Array) -> Any:
        return getattr(x.at[tuple(indices)], name)(values, unique_indices=name in FACTORS)

    def arguments(shape: Callable[[Inputs], list[int]]) -> Callable[[Inputs], list[Any]]:
        def of(s: Inputs) -> list[Any]:
            count, *rest = shape(s)
            chosen = s.rng.permutation(count)[: count // 2].astype(np.int32)
            return [s.positive(count, *rest), [chosen], s.positive(len(chosen), *rest)]

        return of

    return [
        Case(f"At::{name} rows", arguments(lambda s: s.shape), peer),
        Case(f"At::{name} elements", arguments(lambda s: [s.size]), peer),
    ]


def index(x: jax.Array, indices: list[Any]) -> jax.Array:
    return x[tuple(indices)]


# JAX differentiates these only if it is told that the indices differ.
FACTORS = ("multiply", "divide")
EVERY, EVEN = slice(None), slice(None, None, 2)

CASES = [
    *(
        Case(name, lambda s: [s.shape, s.dtype], getattr(jnp, name))
        for name in ("zeros", "ones", "empty")
    ),
    *(
        Case(name, lambda s: [s.floats()], getattr(jnp, name), has_gradient=False)
        for name in ("zeros_like", "ones_like", "empty_like")
    ),
    Case("full/dtype", lambda s: [s.shape, 2.5, s.dtype], jnp.full),
    Case("full_like", lambda s: [s.floats(), 2.5], jnp.full_like, has_gradient=False),
    Case("arange", lambda s: [s.size, s.dtype], lambda n, dtype: jnp.arange(n, dtype=dtype), FULL),
    Case(
        "linspace",
        lambda s: [0, 1, s.size, s.dtype, True],
        lambda start, stop, count, dtype, _: jnp.linspace(start, stop, count, dtype=dtype),
    ),
    Case("eye", lambda s: [s.side, s.dtype], lambda n, dtype: jnp.eye(n, dtype=dtype)),
    Case("diag", lambda s: [s.floats(s.side), 0], jnp.diag),
    with_options("tril", 0),
    with_options("triu", 0),
    Case(
        "meshgrid",
        lambda s: [[s.floats(s.side), s.floats(s.side)], "xy"],
        lambda xs, _: jnp.meshgrid(*xs),
    ),
    with_options("reshape", [10, -1]),
    with_options("ravel"),
    Case("permute_dims", lambda s: [s.floats(10, s.side // 10, s.side), [2, 0, 1]], jnp.transpose),
    with_options("transpose"),
    with_options("swapaxes", 0, 1),
    with_options("matrix_transpose"),
    with_options("moveaxis", 0, 1),
    with_options("expand_dims", 1),
    Case("squeeze", lambda s: [s.floats(s.side, 1, s.side), None], jnp.squeeze),
    Case("broadcast_to", lambda s: [s.floats(s.side), s.shape], jnp.broadcast_to),
    Case(
        "broadcast_arrays",
        lambda s: [[s.floats(s.side), s.floats(s.side, 1)]],
        lambda xs: jnp.broadcast_arrays(*xs),
    ),
    with_options("flip", 1),
    Case("concat", lambda s: [[s.floats(), s.floats()], 1], jnp.concatenate),
    Case("stack", lambda s: [[s.floats(), s.floats()], -1], jnp.stack),
    with_options("split", 5, 1),
    Case("split_at", lambda s: [s.floats(), [3, 20], 1], jnp.split),
    Case("unstack", lambda s: [s.floats(10, s.size // 10), 0], lambda x, _: jnp.unstack(x)),
    with_options("tile", [1, 2]),
    with_options("roll", 7, 1),
    with_options("repeat", 2, 1),
    Case("pad", lambda s: [s.floats(), 2, 0], lambda x, width, _: jnp.pad(x, width)),
    *(
        with_options("pad/mode", 2, mode, tag=f" {mode}")
        for mode in ("edge", "reflect", "symmetric", "wrap")
    ),
    Case("operator[] rows", lambda s: [s.floats(), [s.integers(s.side)]], index),
    Case("operator[] columns", lambda s: [s.floats(), [EVERY, s.integers(s.side)]], index),
    Case("operator[] strides", lambda s: [s.floats(), [EVEN, EVEN]], index),
    Case("At::get", lambda s: [s.floats(), [s.integers(), s.integers()]], index),
    *(
        case
        for name in ("set", "add", "subtract", "multiply", "divide", "min", "max")
        for case in updates(name)
    ),
    Case(
        "slice_in_dim",
        lambda s: [s.floats(), 3, s.side - 3, 1],
        lambda x, start, stop, axis: lax.slice_in_dim(x, start, stop, axis=axis),
    ),
    Case(
        "dynamic_slice",
        lambda s: [s.floats(), [np.array(3, np.int32), np.array(4, np.int32)], [s.side // 2] * 2],
        lax.dynamic_slice,
    ),
    Case(
        "dynamic_update_slice",
        lambda s: [s.floats(), s.floats(10, 10), [np.array(3, np.int32), np.array(4, np.int32)]],
        lax.dynamic_update_slice,
    ),
    Case("take", lambda s: [s.floats(), s.integers(s.side), 0], jnp.take),
    Case("take_along_axis", lambda s: [s.floats(), s.integers(), 1], jnp.take_along_axis),
    Case(
        "segment_sum", lambda s: [s.floats(), s.integers(s.side, below=10), 10], jax.ops.segment_sum
    ),
    on_integers(
        "nn::one_hot",
        lambda s: [s.integers(s.side), s.side, s.dtype],
        lambda labels, classes, dtype: jax.nn.one_hot(labels, classes, dtype=dtype),
    ),
]
