"""One function's work, at each size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np

from conformance.dtypes import Array, DType

DTYPES = {"f32": np.dtype("float32"), "f64": np.dtype("float64"), "bf16": np.dtype(jnp.bfloat16)}
FULL = ("f32", "f64")
SIZES = ("small", "large", "batched")
# `batched` is a `vmap` over so many small cases.
BATCH = 256


class Inputs:
    """Makes a case's arguments."""

    def __init__(self, dtype: DType, is_large: bool, seed: int) -> None:
        self.dtype = dtype
        self.rng = np.random.default_rng(seed)
        # The side of a matrix, and of one for work that grows with its cube.
        self.side = 1000 if is_large else 30
        self.cubic_side = 200 if is_large else 6
        self.shape = [self.side, self.side]
        self.size = self.side**2

    def floats(self, *shape: int, low: float = -3, high: float = 3) -> Array:
        return self.rng.uniform(low, high, shape or self.shape).astype(self.dtype)

    def vector(self) -> Array:
        return self.floats(self.size)

    def positive(self, *shape: int) -> Array:
        return self.floats(*shape, low=0.1, high=5)

    def integers(self, *shape: int, below: int | None = None) -> Array:
        return self.rng.integers(0, below or self.side, shape or self.shape, np.int32)

    def flags(self) -> Array:
        return self.rng.random(self.shape) < 0.5

    def key(self) -> Array:
        return self.rng.integers(0, 2**32, 2, np.uint32)

    def square(self) -> Array:
        """It is well conditioned, and its determinant is within range."""
        n = self.cubic_side
        return (np.eye(n) + self.rng.normal(size=(n, n)) / (4 * n**0.5)).astype(self.dtype)

    def definite(self) -> Array:
        a = self.square()
        return (a + a.T) / 2


@dataclass(frozen=True)
class Case:
    # The runner's function. After a space comes whatever tells its cases apart.
    name: str
    arguments: Callable[[Inputs], Sequence[Any]]
    # Takes the same arguments, and is what a user of JAX would write.
    with_jax: Callable[..., Any]
    dtypes: Sequence[str] = tuple(DTYPES)
    has_gradient: bool = True
    # False if the results are free to differ, as the signs of eigenvectors are.
    is_compared: bool = True
    # True if they are free to differ only in bf16, as where tied elements share a gradient.
    differs_in_bf16: bool = False

    @property
    def function(self) -> str:
        return self.name.partition(" ")[0]


def on_integers(
    name: str, arguments: Callable[[Inputs], Sequence[Any]], with_jax: Callable[..., Any]
) -> Case:
    """For a function to which the dtype of floats does not matter."""
    return Case(name, arguments, with_jax, dtypes=("f32",), has_gradient=False)
