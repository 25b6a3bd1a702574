"""The functions of systole/nn.hpp and systole/attention.hpp"""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import scipy.special

from ..draw import Draw
from ..dtypes import ALL, BOOL, FLOATS, Array, DType
from ..function import ROUNDINGS, Function


def activation(name: str, *parameters: Callable[[Draw], Any], floor: float = 0) -> Function:
    return Function(
        f"nn::{name}",
        FLOATS,
        lambda draw: [draw.array((301,)), *(each(draw) for each in parameters)],
        lambda xp, *arguments: getattr(jax.nn, name)(*arguments),
        operands=(0,),
        only_jax=True,
        roundings=ROUNDINGS,
        floor=floor,
        stepwise=True,
    )


def normaliser(name: str, floor: float) -> Function:
    def arguments(draw: Draw) -> list[Any]:
        x = draw.finite(draw.shape(1, empty=False))
        return [x, draw.axis(x.ndim)]

    return Function(
        f"nn::{name}",
        FLOATS,
        arguments,
        lambda xp, x, axis: getattr(scipy.special if xp is np else jax.nn, name)(x, axis),
        roundings=ROUNDINGS,
        floor=floor,
        stepwise=True,
    )


def one_hot(xp: Any, labels: Array, classes: int, dtype: DType) -> Array:
    return np.equal.outer(labels, np.arange(classes)).astype(dtype)


def loss_arguments(draw: Draw) -> list[Any]:
    logits = draw.finite(draw.shape(1, 3, empty=False))
    return [logits, draw.integers(logits.shape[:-1], 0, logits.shape[-1] - 1), draw.maybe(0)]


def cross_entropy(xp: Any, logits: Array, labels: Array, ignored: int | None) -> Any:
    logs = (scipy.special if xp is np else jax.nn).log_softmax(logits, -1)
    losses = -xp.take_along_axis(logs, labels[..., None].astype(np.int64), -1)[..., 0]
    return losses if ignored is None else xp.where(labels == ignored, 0, losses)


def attention_arguments(draw: Draw) -> list[Any]:
    batch = draw.choice([(), (2,), (2, 3)])
    rows, columns, depth, key_heads = (draw.integer(1, most) for most in (6, 9, 5, 3))
    heads = key_heads * draw.choice([1, 1, 2, 3])
    mask = draw.finite(
        draw.narrower((*batch, heads, rows, columns)), draw.choice([*BOOL, draw.dtype])
    )
    return [
        draw.finite((*batch, rows, heads, depth)),
        draw.finite((*batch, columns, key_heads, depth)),
        draw.finite((*batch, columns, key_heads, draw.integer(1, 5))),
        (draw.chance(), draw.maybe(mask), draw.choice([None, 0.25])),
    ]


def attention(xp: Any, queries: Array, keys: Array, values: Array, options: tuple[Any, ...]) -> Any:
    """JAX's own takes its softmax in f32, which is too coarse to judge f64."""
    causal, mask, scale = options
    keys, values = (xp.repeat(x, queries.shape[-2] // x.shape[-2], -2) for x in (keys, values))
    scores = xp.einsum("...qhd,...khd->...hqk", queries, keys) * (scale or keys.shape[-1] ** -0.5)
    rows, columns = scores.shape[-2:]
    seen = np.tri(rows, columns, columns - rows if causal else columns, bool)
    if mask is not None and mask.dtype in BOOL:
        seen = seen & mask
    elif mask is not None:
        scores = scores + mask
    return xp.einsum("...hqk,...khd->...qhd", jax.nn.softmax(scores, where=seen), values)


# A logarithm has the absolute error that its argument has relatively, and 1 + tanh cancels, as
# does a weighted mean.
FUNCTIONS = [
    *(activation(name) for name in ("relu", "sigmoid", "log_sigmoid", "softplus", "silu")),
    activation("leaky_relu", lambda draw: draw.choice([0.01, 0.25])),
    activation("elu", lambda draw: draw.choice([1.0, 0.5])),
    activation("gelu", lambda draw: draw.chance(), floor=1),
    normaliser("softmax", floor=0),
    normaliser("log_softmax", floor=1),
    Function(
        "nn::one_hot",
        ALL,
        lambda draw: [draw.integers(draw.shape(high=2), -2, 7), draw.integer(0, 6), draw.dtype],
        one_hot,
        count=6,
    ),
    Function(
        "nn::cross_entropy",
        FLOATS,
        loss_arguments,
        cross_entropy,
        roundings=ROUNDINGS,
        floor=1,
        stepwise=True,
    ),
    Function(
        "nn::attention",
        FLOATS,
        attention_arguments,
        attention,
        only_jax=True,
        roundings=ROUNDINGS,
        floor=1,
        stepwise=True,
        count=16,
        cost=5,
    ),
]
