"""Products, convolutions, attention and systole/linalg.hpp"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
from jax import lax

from conformance.dtypes import Array

from .case import FULL, Case, Inputs

LAYOUT = ("NHWC", "HWIO", "NHWC")


def matrices(s: Inputs) -> list[Array]:
    return [s.floats(s.side // 2, s.side // 2) for _ in range(2)]


def images(s: Inputs, channels: int = 32) -> Array:
    side = max(s.side // 20, 8)
    return s.floats(max(s.side // 250, 1), side, side, channels)


def convolution(tag: str, window: int, inputs: int = 32, stride: int = 1, groups: int = 1) -> Case:
    return Case(
        f"conv {tag}",
        lambda s: [
            images(s, inputs),
            s.floats(window, window, inputs // groups, 32),
            ([stride], "same", [1], groups),
        ],
        lambda x, kernel, _: lax.conv_general_dilated(
            x, kernel, (stride, stride), "SAME", None, None, LAYOUT, groups
        ),
    )


def pooled(x: jax.Array, initial: float, combine: Callable[..., Any]) -> jax.Array:
    return lax.reduce_window(x, initial, combine, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")


def cross_entropy(logits: jax.Array, labels: jax.Array, _: None) -> jax.Array:
    return jax.nn.logsumexp(logits, -1) - jnp.take_along_axis(logits, labels[:, None], -1)[:, 0]


def of_square(
    name: str, *options: Any, matrix: Callable[[Inputs], Array] = Inputs.square, **settings: Any
) -> Case:
    """JAX's function of that name has these options as its defaults."""
    f = getattr(jnp.linalg, name)
    return Case(
        f"linalg::{name}", lambda s: [matrix(s), *options], lambda a, *_: f(a), FULL, **settings
    )


def triangle(s: Inputs) -> Array:
    return np.tril(s.square())


def lu_solve(factors: list[jax.Array], b: jax.Array) -> jax.Array:
    permutation, lower, upper = factors
    halfway = jax.scipy.linalg.solve_triangular(
        lower, b[permutation], lower=True, unit_diagonal=True
    )
    return jax.scipy.linalg.solve_triangular(upper, halfway)


def lu(a: jax.Array) -> list[jax.Array]:
    both, _, permutation = lax.linalg.lu(a)
    return [permutation, jnp.tril(both, -1) + jnp.eye(len(a), dtype=a.dtype), jnp.triu(both)]


CASES = [
    Case("matmul", matrices, jnp.matmul),
    Case("matmul vector", lambda s: [s.floats(), s.floats(s.side)], jnp.matmul),
    Case("matmul narrow", lambda s: [s.floats(s.size // 10, 10), s.floats(10, 3)], jnp.matmul),
    Case("dot", lambda s: [s.vector(), s.vector()], jnp.dot),
    Case("vecdot", lambda s: [s.floats(), s.floats(), -1], lambda x, y, _: jnp.linalg.vecdot(x, y)),
    Case("tensordot", lambda s: [*matrices(s), 1], jnp.tensordot),
    Case(
        "einsum",
        lambda s: ["bij,bkj->bik", [s.floats(s.side // 10, 50, 20) for _ in range(2)]],
        lambda subscripts, xs: jnp.einsum(subscripts, *xs),
    ),
    convolution("3x3", 3),
    convolution("1x1", 1),
    convolution("strided", 5, inputs=3, stride=2),
    convolution("depthwise", 3, groups=32),
    Case(
        "conv_transpose",
        lambda s: [images(s), s.floats(2, 2, 32, 32), ([2], 0, [1], 1)],
        lambda x, kernel, _: lax.conv_transpose(x, kernel, (2, 2), "VALID", transpose_kernel=True),
    ),
    Case(
        "max_pool",
        lambda s: [images(s), [2, 2], ([], 0)],
        lambda x, *_: pooled(x, -np.inf, lax.max),
    ),
    Case(
        "avg_pool", lambda s: [images(s), [2, 2], ([], 0)], lambda x, *_: pooled(x, 0, lax.add) / 4
    ),
    Case("convolve", lambda s: [s.floats(s.size // 10), s.floats(31), "full"], jnp.convolve),
    Case("correlate", lambda s: [s.floats(s.size // 10), s.floats(31), "valid"], jnp.correlate),
    Case("nn::cross_entropy", lambda s: [s.floats(), s.integers(s.side), None], cross_entropy),
    Case(
        "nn::attention",
        lambda s: [*(s.floats(1, s.side // 2, 4, 32) for _ in range(3)), (True, None, None)],
        lambda q, k, v, _: jax.nn.dot_product_attention(q, k, v, is_causal=True),
    ),
    Case("linalg::outer", lambda s: [s.floats(s.side), s.floats(s.side)], jnp.outer),
    Case(
        "linalg::cross",
        lambda s: [s.floats(s.size // 3, 3), s.floats(s.size // 3, 3), -1],
        lambda x, y, _: jnp.cross(x, y),
    ),
    Case(
        "linalg::kron", lambda s: [s.floats(s.side // 10, s.side // 10), s.floats(10, 10)], jnp.kron
    ),
    Case("linalg::matrix_power", lambda s: [s.square(), 5], jnp.linalg.matrix_power),
    Case("linalg::diagonal", lambda s: [s.floats(), 0], jnp.diagonal),
    Case("linalg::trace", lambda s: [s.floats(), 0], jnp.trace),
    Case(
        "linalg::vector_norm",
        lambda s: [s.floats(), 2.0, 1, False],
        lambda x, *_: jnp.linalg.vector_norm(x, axis=1),
    ),
    Case(
        "linalg::matrix_norm", lambda s: [s.floats(), None, False], lambda a, *_: jnp.linalg.norm(a)
    ),
    Case(
        "linalg::norm", lambda s: [s.vector(), None, None, False], lambda x, *_: jnp.linalg.norm(x)
    ),
    of_square("cholesky", False, matrix=Inputs.definite, is_compared=False),
    Case("linalg::lu", lambda s: [s.square()], lu, FULL),
    of_square("qr", "reduced"),
    of_square("eigh", False, matrix=Inputs.definite, is_compared=False),
    of_square("eigvalsh", False, matrix=Inputs.definite, is_compared=False),
    of_square("eig", is_compared=False, has_gradient=False),
    of_square("eigvals", is_compared=False),
    of_square("svd", True, is_compared=False),
    of_square("svdvals"),
    of_square("inv"),
    of_square("det"),
    of_square("slogdet"),
    of_square("matrix_rank", None, has_gradient=False),
    of_square("pinv", None),
    of_square("cond", 2.0),
    Case("linalg::solve", lambda s: [s.square(), s.floats(s.cubic_side)], jnp.linalg.solve, FULL),
    Case(
        "linalg::solve_triangular",
        lambda s: [triangle(s), s.square(), (True, False, False)],
        lambda a, b, _: jax.scipy.linalg.solve_triangular(a, b, lower=True),
        FULL,
    ),
    Case(
        "linalg::cho_solve",
        lambda s: [triangle(s), s.floats(s.cubic_side), False],
        lambda factor, b, _: jax.scipy.linalg.cho_solve((factor, True), b),
        FULL,
    ),
    Case(
        "linalg::lu_solve",
        lambda s: [
            [
                s.rng.permutation(s.cubic_side).astype(np.int32),
                np.tril(s.square(), -1) + np.eye(s.cubic_side, dtype=s.dtype),
                triangle(s).T.copy(),
            ],
            s.floats(s.cubic_side),
        ],
        lu_solve,
        FULL,
    ),
    Case(
        "linalg::lstsq",
        lambda s: [s.floats(3 * s.cubic_side, s.cubic_side), s.floats(3 * s.cubic_side), None],
        jnp.linalg.lstsq,
        FULL,
    ),
]
