"""The language of the random programs, on JAX. runner/transforms.cpp has the same for Systole."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from .language import Call, Lambda, Variable

# From arrays to an array or a list of them.
Closure = Callable[..., Any]

leaves = jax.tree.leaves


def single(value: Any) -> Any:
    (leaf,) = leaves(value)
    return leaf


def of_list(f: Closure) -> Closure:
    return lambda xs: leaves(f(*xs))


def to_single(f: Closure) -> Closure:
    return lambda *xs: single(f(*xs))


def vjp(f: Closure, xs: Any, cotangents: Any) -> Any:
    ys, pull_back = jax.vjp(of_list(f), leaves(xs))
    return [ys, pull_back(leaves(cotangents))]


def vmap(f: Closure, in_axes: list[int | None], out_axis: int, x: Any, y: Any) -> Any:
    return jax.vmap(to_single(f), tuple(in_axes), out_axis)(single(x), single(y))


def scan(step: Closure, init: Any, xs: Any, reverse: bool) -> Any:
    return lax.scan(
        lambda c, x: tuple(leaves(step(c, x))), single(init), single(xs), reverse=reverse
    )


def while_loop(keep_going: Closure, body: Closure, init: Any, bound: int) -> Any:
    """JAX's own has no gradient."""

    def step(carry: Any, _: None) -> Any:
        return lax.cond(single(keep_going(*carry)), of_list(body), lambda same: same, carry), None

    return lax.scan(step, leaves(init), length=bound)[0]


def fori_loop(lower: Any, upper: Any, body: Closure, init: Any, bound: int) -> Any:
    if isinstance(upper, int):
        return lax.fori_loop(lower, upper, to_single(body), single(init))
    start = [jnp.int32(lower), init]
    return while_loop(lambda i, x: i < upper, lambda i, x: [i + 1, body(i, x)], start, bound)[1]


def custom_jvp(f: Closure, rule: Closure | None, x: Any) -> Any:
    """No rule stands for the true derivative of a function that captures, which JAX refuses."""
    if rule is None:
        return f(single(x))
    g = jax.custom_jvp(to_single(f))

    def with_tangent(primals: Any, tangents: Any) -> Any:
        y = g(*primals)
        return y, single(rule(*primals, y, *tangents))

    g.defjvp(with_tangent)
    return g(single(x))


def custom_vjp(f: Closure, backward: Closure | None, x: Any) -> Any:
    """JAX's own has no forward mode, so the rule is transposed."""
    if backward is None:
        return f(single(x))

    def forward(at: Any, y: Any, tangent: Any) -> Any:
        return jax.linear_transpose(lambda seed: single(backward(at, y, seed)), y)(tangent)

    return custom_jvp(f, forward, x)


def derivative(transform: Callable[[Closure], Closure]) -> Closure:
    return lambda f, x: transform(to_single(f))(single(x))


TRANSFORMS: dict[str, Closure] = {
    "apply": lambda f, xs: f(*leaves(xs)),
    "jit": lambda f, xs: jax.jit(f)(*leaves(xs)),
    "checkpoint": lambda f, xs: jax.checkpoint(f)(*leaves(xs)),
    "grad": lambda f, xs: jax.grad(to_single(of_list(f)))(leaves(xs)),
    "value_and_grad": lambda f, *xs: jax.value_and_grad(to_single(f), 1)(*leaves(xs)),
    "jvp": lambda f, xs, tangents: jax.jvp(of_list(f), [leaves(xs)], [leaves(tangents)]),
    "vjp": vjp,
    "jacobian": derivative(jax.jacobian),
    "jacfwd": derivative(jax.jacfwd),
    "jacrev": derivative(jax.jacrev),
    "hessian": derivative(jax.hessian),
    "vmap": vmap,
    "scan": scan,
    "while_loop": while_loop,
    "fori_loop": fori_loop,
    "cond": lambda p, yes, no, xs: lax.cond(p, of_list(yes), of_list(no), leaves(xs)),
    "switch_case": lambda i, branches, xs: lax.switch(i, list(map(of_list, branches)), leaves(xs)),
    "custom_jvp": custom_jvp,
    "custom_vjp": custom_vjp,
}

# The functions that jax.numpy lacks, or has with other arguments.
FUNCTIONS: dict[str, Closure] = {
    "stop_gradient": lax.stop_gradient,
    "sum": lambda x, axes, keepdims: jnp.sum(x, axes, keepdims=keepdims),
    # JAX's derivative of max is NaN when XLA computes x twice, with different roundings.
    "max": lambda x, axis, _: jnp.take_along_axis(x, jnp.argmax(x, axis, keepdims=True), axis),
    "argmax": lambda x, axis, keepdims: jnp.argmax(x, axis, keepdims=keepdims).astype(jnp.int32),
    "cumulative_sum": lambda x, axis, initial: jnp.cumsum(x, axis),
    "sort": lambda x, axis, descending: jnp.sort(x, axis, descending=descending),
    "take": lambda x, indices, axis: jnp.take(x, indices, axis),
    "At::add": lambda x, indices, values: jnp.asarray(x).at[tuple(indices)].add(values),
    "At::set": lambda x, indices, values: jnp.asarray(x).at[tuple(indices)].set(values),
}


def evaluate(term: Any, scope: dict[str, Any]) -> Any:
    match term:
        case Variable(name):
            return scope[name]
        case Lambda(parameters, body):
            return lambda *xs: evaluate(body, scope | dict(zip(parameters, xs, strict=True)))
        case Call(name, arguments):
            f = TRANSFORMS.get(name) or FUNCTIONS.get(name) or getattr(jnp, name)
            results = leaves(f(*(evaluate(each, scope) for each in arguments)))
            return results[0] if len(results) == 1 else results
        case list():
            return [evaluate(each, scope) for each in term]
    return term


@functools.lru_cache(maxsize=1)
def compiled(program: Lambda) -> Closure:
    return jax.jit(evaluate(program, {}))
