"""Work along axes: reductions, running totals, sorting and Fourier transforms"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from conformance.dtypes import Array
from conformance.language import Lambda, Variable, call

from .case import FULL, Case, Inputs, on_integers

AXES = {"all": None, "rows": 1, "columns": 0}
Values = Callable[[Inputs], Array]


def near_one(s: Inputs) -> Array:
    """Their product is within range."""
    return s.floats(low=0.999, high=1.001)


def along_axes(
    name: str,
    with_jax: Callable[..., Any],
    *more: Any,
    values: Values = Inputs.floats,
    whole: bool = True,
    **settings: Any,
) -> list[Case]:
    """For the arguments (x, axis, *more)."""

    def along(tag: str, axis: int | None) -> Case:
        return Case(f"{name} {tag}", lambda s: [values(s), axis, *more], with_jax, **settings)

    return [along(tag, axis) for tag, axis in AXES.items() if whole or axis is not None]


def reductions(names: str, *more: Any, **settings: Any) -> list[Case]:
    def peer(name: str) -> Callable[..., Any]:
        f = jax.nn.logsumexp if name == "logsumexp" else getattr(jnp, name)
        return lambda x, axis, *_: f(x, axis)

    return [
        case
        for name in names.split()
        for case in along_axes(name, peer(name), False, *more, **settings)
    ]


def running(f: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, axis, *_: f(x.ravel(), 0) if axis is None else f(x, axis)


def transforms(names: str, axes: int | None) -> list[Case]:
    def peer(name: str) -> Callable[..., Any]:
        return lambda x, _: getattr(jnp.fft, name)(x)

    options: tuple[Any, ...] = ([] if axes is None else None, axes, "backward")
    return [
        Case(f"fft::{name}", lambda s: [s.floats(), options], peer(name), FULL)
        for name in names.split()
    ]


def frequencies(name: str) -> Case:
    return Case(
        f"fft::{name}",
        lambda s: [s.size, 1.0, s.dtype],
        lambda n, spacing, dtype: getattr(jnp.fft, name)(n, spacing, dtype=dtype),
        FULL,
    )


ADD = Lambda(("x", "y"), call("add", Variable("x"), Variable("y")))

CASES = [
    *reductions("sum mean max min logsumexp nansum nanmean nanmax nanmin"),
    *reductions("median", differs_in_bf16=True),
    *reductions("prod", values=near_one),
    *reductions("var std", 0.0),
    *reductions("argmax argmin count_nonzero", has_gradient=False),
    *reductions("all any", values=Inputs.flags, dtypes=("f32",)),
    Case(
        "quantile",
        lambda s: [s.floats(), 0.3, 1, False],
        lambda x, q, axis, _: jnp.quantile(x, q, axis),
        differs_in_bf16=True,
    ),
    *along_axes("cumulative_sum", running(jnp.cumsum), False),
    *along_axes("cumulative_prod", running(jnp.cumprod), False, values=near_one),
    *along_axes("cumulative_max", running(lax.cummax), differs_in_bf16=True),
    *along_axes("cumulative_min", running(lax.cummin), differs_in_bf16=True),
    Case("diff", lambda s: [s.floats(), 1, -1], jnp.diff),
    Case(
        "associative_scan",
        lambda s: [ADD, [s.floats()], 0],
        lambda _, xs, axis: lax.associative_scan(jnp.add, xs[0], axis=axis),
    ),
    *along_axes("nn::softmax", jax.nn.softmax, whole=False),
    *along_axes("nn::log_softmax", jax.nn.log_softmax, whole=False),
    *along_axes("sort", lambda x, axis, _: jnp.sort(x, axis), False, whole=False),
    Case("sort vector", lambda s: [s.vector(), 0, False], lambda x, *_: jnp.sort(x)),
    *along_axes(
        "argsort", lambda x, axis, _: jnp.argsort(x, axis), False, whole=False, has_gradient=False
    ),
    Case("top_k", lambda s: [s.floats(), 8, -1], lambda x, k, _: lax.top_k(x, k)),
    Case("top_k vector", lambda s: [s.vector(), 50, -1], lambda x, k, _: lax.top_k(x, k)),
    Case(
        "searchsorted",
        lambda s: [np.sort(s.floats(s.side)), s.floats(), "left"],
        jnp.searchsorted,
        has_gradient=False,
    ),
    Case(
        "interp",
        lambda s: [s.floats(), np.arange(-50, 50).astype(s.dtype) / 16, s.floats(100)],
        jnp.interp,
    ),
    on_integers("isin", lambda s: [s.integers(), s.integers(s.side // 5)], jnp.isin),
    on_integers(
        "bincount",
        lambda s: [s.integers(s.size), s.side],
        lambda x, length: jnp.bincount(x, length=length),
    ),
    on_integers(
        "nonzero/size",
        lambda s: [s.flags(), s.size // 2],
        lambda x, size: jnp.nonzero(x, size=size),
    ),
    *transforms("fft ifft rfft irfft hfft ihfft", -1),
    *transforms("fftn ifftn rfftn irfftn", None),
    *map(frequencies, ("fftfreq", "rfftfreq")),
    Case("fft::fftshift", lambda s: [s.floats(), None], jnp.fft.fftshift),
    Case("fft::ifftshift", lambda s: [s.floats(), None], jnp.fft.ifftshift),
]
