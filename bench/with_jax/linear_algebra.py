"""The rows of f64 linear algebra."""

import math

import jax
import jax.numpy as jnp
import worker
from jax import lax
from jax.scipy.linalg import solve_triangular

from with_jax.plain import product
from with_jax.running import Weights, read_weights, repeat

jax.config.update("jax_enable_x64", True)


def matmul_f64() -> None:
    product()


def gp_gradient() -> None:
    def negative_log_likelihood(logs: Weights, x: jax.Array, y: jax.Array) -> jax.Array:
        scaled = x / jnp.exp(logs["lengths"])
        halves = 0.5 * jnp.sum(scaled * scaled, -1, keepdims=True)
        exponents = scaled @ scaled.T - halves - halves.T
        kernel = jnp.exp(exponents + logs["variance"]) + jnp.exp(logs["noise"]) * jnp.eye(len(y))
        factor = lax.linalg.cholesky(kernel, symmetrize_input=False)
        whitened = solve_triangular(factor, y, lower=True)
        constant = 0.5 * len(y) * math.log(2 * math.pi)
        return 0.5 * whitened @ whitened + jnp.log(jnp.diagonal(factor)).sum() + constant

    def both(logs: Weights, x: jax.Array, y: jax.Array) -> dict[str, jax.Array]:
        value, gradient = jax.value_and_grad(negative_log_likelihood)(logs, x, y)
        return {"value": value[None], **gradient}

    repeat(jax.jit(both), read_weights(), *(jax.device_put(worker.read(name)) for name in "xy"))


def eigh() -> None:
    decompose = jax.jit(lambda a: jnp.linalg.eigh(a, symmetrize_input=False)._asdict())
    repeat(decompose, jax.device_put(worker.read("matrix")))


def svd() -> None:
    decompose = jax.jit(lambda a: dict(zip(("u", "s", "vh"), jnp.linalg.svd(a), strict=True)))
    repeat(decompose, jax.device_put(worker.read("matrix")))
