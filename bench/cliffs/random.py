"""systole/random.hpp"""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from conformance.families.random import rademacher

from .case import FULL, Case, Inputs, on_integers

I32 = np.dtype("int32")


def plain(name: str) -> Case:
    return Case(f"random::{name}", lambda s: [s.key(), s.shape, s.dtype], getattr(jax.random, name))


def with_parameters(name: str, count: int = 1, **settings: Any) -> Case:
    """These draw by rejection, which is slow, and where one rounding may change a whole draw."""
    return Case(
        f"random::{name}",
        lambda s: [s.key(), *(s.positive(s.size // 10) for _ in range(count)), [], s.dtype],
        lambda key, *rest: getattr(jax.random, name)(key, *rest[:count], dtype=rest[-1]),
        FULL,
        is_compared=False,
        **settings,
    )


def counts(name: str, parameters: Callable[[Inputs], list[Any]]) -> Case:
    return Case(
        f"random::{name}",
        lambda s: [s.key(), *parameters(s), [], s.dtype if name == "binomial" else I32],
        lambda key, *rest: getattr(jax.random, name)(key, *rest[:-2], dtype=rest[-1]),
        FULL,
        has_gradient=False,
        is_compared=False,
    )


def chances(s: Inputs) -> Any:
    return s.floats(s.size // 10, low=0.05, high=0.95)


CASES = [
    on_integers("random::split", lambda s: [s.key(), s.size], jax.random.split),
    on_integers("random::fold_in", lambda s: [s.key(), 7], jax.random.fold_in),
    on_integers("random::bits", lambda s: [s.key(), s.shape, np.dtype("uint32")], jax.random.bits),
    on_integers("random::randint", lambda s: [s.key(), s.shape, 0, 1000, I32], jax.random.randint),
    on_integers("random::rademacher", lambda s: [s.key(), s.shape, I32], rademacher),
    Case("random::uniform", lambda s: [s.key(), s.shape, s.dtype, 0, 1], jax.random.uniform),
    *map(plain, ("normal", "exponential", "gumbel", "laplace", "logistic", "cauchy")),
    Case(
        "random::truncated_normal",
        lambda s: [s.key(), -2, 2, s.shape, s.dtype],
        jax.random.truncated_normal,
        differs_in_bf16=True,
    ),
    Case("random::lognormal", lambda s: [s.key(), 0.5, s.shape, s.dtype], jax.random.lognormal),
    *map(with_parameters, ("gamma", "loggamma", "chisquare")),
    with_parameters("beta", 2),
    Case(
        "random::t",
        lambda s: [s.key(), s.positive(s.size // 10) + 2, [s.size // 10], s.dtype],
        jax.random.t,
        FULL,
        is_compared=False,
    ),
    Case(
        "random::dirichlet",
        lambda s: [s.key(), s.positive(10), [s.size // 100], s.dtype],
        jax.random.dirichlet,
        FULL,
        is_compared=False,
    ),
    Case(
        "random::multivariate_normal",
        lambda s: [s.key(), s.floats(s.cubic_side), s.definite(), [s.side], s.dtype],
        jax.random.multivariate_normal,
        FULL,
        is_compared=False,
    ),
    counts("poisson", lambda s: [10 * s.positive(s.size // 10)]),
    counts("binomial", lambda s: [100, chances(s)]),
    counts("geometric", lambda s: [chances(s)]),
    Case(
        "random::bernoulli",
        lambda s: [s.key(), s.floats(low=0, high=1), s.shape],
        jax.random.bernoulli,
        has_gradient=False,
    ),
    Case(
        "random::categorical",
        lambda s: [s.key(), s.floats(), -1, [s.side]],
        jax.random.categorical,
        has_gradient=False,
    ),
    on_integers("random::permutation", lambda s: [s.key(), s.size // 10], jax.random.permutation),
    Case("random::permutation/array", lambda s: [s.key(), s.floats(), 0], jax.random.permutation),
    Case(
        "random::choice",
        lambda s: [s.key(), s.side, [s.size // 10], (True, s.positive(s.side), 0)],
        lambda key, count, shape, options: jax.random.choice(key, count, shape, p=options[1]),
        FULL,
        has_gradient=False,
    ),
]
