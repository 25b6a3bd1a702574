"""systole/elementwise.hpp and the activations"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy import special

from .case import FULL, Case, on_integers

OTHER_NAMES = {
    "rsqrt": lax.rsqrt,
    "lgamma": special.gammaln,
    "stop_gradient": lax.stop_gradient,
    **{name: getattr(special, name) for name in ("erf", "erfc", "erfinv", "digamma", "xlogy")},
}


def each(
    names: str, count: int = 1, low: float = -3, high: float = 3, **settings: Any
) -> list[Case]:
    def peer(name: str) -> Callable[..., Any]:
        if name.startswith("nn::"):
            return getattr(jax.nn, name.removeprefix("nn::"))
        return OTHER_NAMES.get(name) or getattr(jnp, name)

    return [
        Case(
            name,
            lambda s: [s.floats(low=low, high=high) for _ in range(count)],
            peer(name),
            **settings,
        )
        for name in names.split()
    ]


def of_integers(names: str, count: int, tag: str = "") -> list[Case]:
    return [
        on_integers(
            name + tag,
            lambda s: [s.integers(below=20) + 1 for _ in range(count)],
            getattr(jnp, name),
        )
        for name in names.split()
    ]


CASES = [
    *each("positive negative abs square real conj exp exp2 expm1 sin cos tan atan"),
    *each("sinh cosh tanh asinh cbrt erf erfc"),
    *each("sqrt rsqrt reciprocal log log2 log10 log1p lgamma digamma", low=0.1, high=20),
    *each("asin acos atanh erfinv", low=-0.95, high=0.95),
    *each("acosh", low=1.1, high=20),
    *each("sign signbit floor ceil trunc round imag angle stop_gradient", has_gradient=False),
    *each("isnan isinf isfinite", has_gradient=False),
    *each("add subtract multiply maximum minimum atan2 hypot logaddexp copysign", 2),
    *each("divide remainder fmod pow xlogy", 2, low=0.5),
    *each("floor_divide nextafter", 2, low=0.5, has_gradient=False),
    *each("equal not_equal less less_equal greater greater_equal", 2, has_gradient=False),
    *of_integers("logical_not bitwise_invert bitwise_count", 1),
    *of_integers("logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor", 2),
    *of_integers("bitwise_left_shift bitwise_right_shift", 2),
    *of_integers("floor_divide remainder pow", 2, " i32"),
    Case("pow cube", lambda s: [s.floats(), 3], jnp.pow),
    Case("polygamma", lambda s: [1, s.positive()], special.polygamma),
    Case("complex", lambda s: [s.floats(), s.floats()], lax.complex, FULL),
    Case("astype", lambda s: [s.floats(), np.dtype("float16")], jnp.astype),
    Case("astype i32", lambda s: [s.floats(), np.dtype("int32")], jnp.astype, has_gradient=False),
    on_integers("bitcast", lambda s: [s.floats(), np.dtype("int32")], lax.bitcast_convert_type),
    Case("clip", lambda s: [s.floats(), -1.01, 1.01], jnp.clip),
    Case("where", lambda s: [s.flags(), s.floats(), s.floats()], jnp.where),
    Case("nan_to_num", lambda s: [s.floats(), 0.0], lambda x, nan: jnp.nan_to_num(x, nan=nan)),
    *(
        Case(
            name,
            lambda s: [s.floats(), s.floats(), 1e-5, 1e-8],
            getattr(jnp, name),
            has_gradient=False,
        )
        for name in ("isclose", "allclose")
    ),
    *each("nn::relu nn::sigmoid nn::log_sigmoid nn::softplus nn::silu"),
    Case("nn::leaky_relu", lambda s: [s.floats(), 0.01], jax.nn.leaky_relu),
    Case("nn::elu", lambda s: [s.floats(), 1.0], jax.nn.elu),
    Case("nn::gelu", lambda s: [s.floats(), False], jax.nn.gelu),
    Case("nn::gelu tanh", lambda s: [s.floats(), True], jax.nn.gelu),
]
