"""systole/linalg.hpp. Factors that are not unique are compared by what they must satisfy."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import numpy as np
import scipy.linalg

from ..differences import totals
from ..draw import Draw, Shape
from ..dtypes import ALL, COMPLEX, FULL_FLOATS, HALVES, I32, INEXACT, NUMBERS, Array, DTypes
from ..function import ROUNDINGS, Arguments, Function, Reference, first_argument

# The bounds on backward errors grow with the number of rows and columns.
LARGEST = 6
NATIVE = FULL_FLOATS + COMPLEX
MATRIX_ORDERS = (None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)
VECTOR_ORDERS = (0, 1, 2, 3, 0.5, -1, np.inf, -np.inf)


def adjoint(a: Array) -> Array:
    return a.mT.conj()


def gaussian(draw: Draw, shape: Shape) -> Array:
    x = draw.rng.normal(size=shape)
    return x + 1j * draw.rng.normal(size=shape) if draw.dtype in COMPLEX else x


def stack(draw: Draw) -> Shape:
    return draw.choice([(), (), (), (3,), (2, 1), (2, 2)])


def matrices(draw: Draw, square: bool = False, singular: bool = False) -> Array:
    """Of full rank, or with rows that repeat."""
    rows, columns = draw.integer(1, LARGEST), draw.integer(1, LARGEST)
    a = gaussian(draw, (*stack(draw), rows, rows if square else columns))
    if singular:
        a = a[..., draw.rng.integers(0, max(rows // 2, 1), rows), :]
    return (a if draw.dtype in INEXACT else 100 * a).astype(draw.dtype)


def any_matrices(draw: Draw) -> Array:
    if draw.chance(0.1):
        return draw.finite(draw.choice([(0, 0), (0, 3), (3, 0), (0, 2, 2)]))
    return matrices(draw, singular=draw.chance(0.3))


def hermitian(draw: Draw) -> list[Any]:
    """A positive definite matrix in one triangle with noise in the other, and `upper`."""
    root = matrices(draw, square=True).astype(complex if draw.dtype in COMPLEX else float)
    size = root.shape[-1]
    a = root @ adjoint(root) + np.eye(size)
    a = np.tril((a + adjoint(a)) / 2) + np.triu(gaussian(draw, a.shape), 1)
    upper = draw.chance()
    return [(a.mT if upper else a).astype(draw.dtype), upper]


def right_side(draw: Draw, a: Array) -> Array:
    rows = a.shape[-2]
    shape = (
        (rows,) if draw.chance(0.4) else (*draw.narrower(a.shape[:-2]), rows, draw.integer(1, 3))
    )
    return draw.finite(shape)


def system(draw: Draw) -> list[Any]:
    a = matrices(draw, square=True)
    return [a, right_side(draw, a)]


def triangular_system(draw: Draw) -> list[Any]:
    return [*system(draw), (draw.chance(), draw.chance(0.3), draw.chance())]


def solve_triangular(xp: Any, a: Array, b: Array, options: tuple[bool, ...]) -> Any:
    lower, unit, transposed = options
    part = np.tril(a) if lower else np.triu(a)
    part = np.where(np.eye(a.shape[-1], dtype=bool) & unit, 1, part)
    return np.linalg.solve(part.mT if transposed else part, b)


def lu(xp: Any, a: Array) -> list[Array]:
    rows, lower, upper = scipy.linalg.lu(a, p_indices=True)
    return [np.argsort(rows.reshape(a.shape[:-1]), -1).astype(I32), lower, upper]


def unpermuted(order: Array, lower: Array, upper: Array) -> Array:
    return np.take_along_axis(lower @ upper, np.argsort(order, -1)[..., None], -2)


def lu_laws(order: Array, lower: Array, upper: Array) -> list[Any]:
    """Pivoting bounds the multipliers. LAPACK's choice for complex numbers allows them sqrt 2."""
    return [unpermuted(order, lower, upper), np.triu(lower), np.tril(upper, -1), abs(lower) < 1.42]


def lu_system(draw: Draw) -> list[Any]:
    a, b = system(draw)
    return [lu(np, a), b]


def lu_solve(xp: Any, factors: list[Array], b: Array) -> Any:
    order, lower, upper = factors
    unit = np.tril(lower, -1) + np.eye(lower.shape[-1])
    return np.linalg.solve(unpermuted(order, unit, upper), b)


def cho_system(draw: Draw) -> list[Any]:
    a, upper = hermitian(draw)
    return [np.linalg.cholesky(a, upper=upper), right_side(draw, a), upper]


def cho_solve(xp: Any, factor: Array, b: Array, upper: bool) -> Any:
    return np.linalg.solve(adjoint(factor) @ factor if upper else factor @ adjoint(factor), b)


def qr_laws(q: Array, r: Array) -> list[Any]:
    return [q @ r, adjoint(q) @ q, np.tril(r, -1)]


def eigh_laws(values: Array, vectors: Array) -> list[Any]:
    return [values, vectors * values[..., None, :] @ adjoint(vectors), adjoint(vectors) @ vectors]


def eigvals_laws(values: Array) -> list[Any]:
    """The sums of powers determine the values, and do not depend on their order."""
    size = np.linalg.norm(values, axis=-1, keepdims=True)
    powers = np.arange(values.shape[-1] + 1)[:, None]
    return [np.sum((values / size)[..., None, :] ** powers, -1), size]


def eig_laws(values: Array, vectors: Array) -> list[Any]:
    matrix = vectors * values[..., None, :] @ np.linalg.inv(vectors)
    return [*eigvals_laws(values), matrix, np.linalg.norm(vectors, axis=-2)]


def svd_laws(u: Array, s: Array, vh: Array) -> list[Any]:
    k = s.shape[-1]
    return [s, u[..., :k] * s[..., None, :] @ vh[..., :k, :], adjoint(u) @ u, vh @ adjoint(vh)]


def with_cutoff(draw: Draw) -> list[Any]:
    """The default cutoff is so near to rounding that only matrices of full rank get it."""
    return [matrices(draw, singular=True), 1e-3] if draw.chance() else [matrices(draw), None]


def lstsq_arguments(draw: Draw) -> list[Any]:
    a, rtol = with_cutoff(draw)
    a = a.reshape(-1, *a.shape[-2:])[0]
    return [a, right_side(draw, a), rtol]


def lstsq(xp: Any, a: Array, b: Array, rtol: float | None) -> list[Any]:
    """NumPy leaves the residuals out unless the matrix is tall and of full rank."""
    x, _, rank, values = np.linalg.lstsq(a, b, rtol)
    return [x, np.sum(np.abs(a @ x - b) ** 2, 0), rank, values]


def norm_arguments(draw: Draw) -> list[Any]:
    x = draw.finite(draw.shape(2, 3, empty=False))
    order, axes = draw.choice(
        [
            (None, None),
            (draw.choice(VECTOR_ORDERS), draw.axis(x.ndim)),
            (draw.choice(MATRIX_ORDERS), draw.axis_list(x.ndim, 2)),
        ]
    )
    return [x, order, axes, draw.chance()]


def vector_norm_arguments(draw: Draw) -> list[Any]:
    x = draw.summable(draw.shape(1, empty=False))
    return [x, draw.choice(VECTOR_ORDERS), draw.axes(x.ndim), draw.chance()]


def cross_arguments(draw: Draw) -> list[Any]:
    before, after = draw.shape(high=2), draw.shape(high=1)
    shapes = [(*before, 3, *after), (*draw.narrower(before), 3, *after)]
    return [draw.finite(shapes[0]), draw.finite(shapes[1], draw.partner(NUMBERS)), -1 - len(after)]


def in_numpy(name: str, *keywords: str) -> Reference:
    """The function of numpy.linalg, whose last arguments go by these names."""

    def reference(xp: Any, *arguments: Any) -> Any:
        split = len(arguments) - len(keywords)
        named = dict(zip(keywords, arguments[split:], strict=True))
        return getattr(xp.linalg, name)(*arguments[:split], **named)

    return reference


def by_triangle(name: str) -> Reference:
    return lambda xp, a, upper: getattr(np.linalg, name)(a, "U" if upper else "L")


def decomposition(
    name: str,
    results: str,
    arguments: Arguments,
    reference: Reference | None = None,
    laws: Callable[..., list[Any]] | None = None,
    dtypes: DTypes = (I32, *HALVES, *NATIVE),
) -> Function:
    """A letter of `results` is the matrix's float dtype (x), real (r), complex (c) or i32 (i)."""

    def typed_as(xp: Any, a: Any, *others: Any) -> list[Any]:
        x = xp.sqrt(jax.tree.leaves(a)[-1])
        return [{"x": x, "r": x.real, "c": x * 1j, "i": np.int32(0)}[letter] for letter in results]

    return Function(
        f"linalg::{name}",
        dtypes,
        arguments,
        reference or in_numpy(name),
        typed_as=typed_as,
        roundings=ROUNDINGS * LARGEST,
        normwise=True,
        canonical=laws,
        stepwise=laws is not None,
        count=4,
        cost=15,
    )


def product(name: str, dtypes: DTypes, arguments: Arguments, reference: Reference) -> Function:
    return Function(
        f"linalg::{name}",
        dtypes,
        arguments,
        reference,
        operands=(0, 1),
        roundings=ROUNDINGS,
        stepwise=True,
        count=8,
    )


def pair(low: int, high: int) -> Arguments:
    """Two arrays with ranks in this range."""
    return lambda draw: [
        draw.finite(tuple(min(n, 5) for n in draw.shape(low, high)), dtype)
        for dtype in (draw.dtype, draw.partner())
    ]


def offset_arguments(draw: Draw) -> list[Any]:
    return [draw.summable(draw.shape(2)), draw.integer(-5, 5)]


def square(draw: Draw) -> list[Any]:
    return [matrices(draw, square=True)]


FUNCTIONS = [
    product("outer", ALL, pair(1, 1), in_numpy("outer")),
    product("kron", ALL, pair(0, 3), lambda xp, x, y: xp.kron(x, y)),
    product("cross", NUMBERS, cross_arguments, in_numpy("cross", "axis")),
    Function("linalg::diagonal", ALL, offset_arguments, in_numpy("diagonal", "offset"), count=8),
    Function(
        "linalg::trace",
        ALL,
        offset_arguments,
        in_numpy("trace", "offset"),
        typed_as=first_argument,
        rule=totals,
        roundings=ROUNDINGS,
    ),
    decomposition(
        "matrix_power", "x", lambda draw: [*square(draw), draw.integer(-3, 6)], dtypes=NATIVE
    ),
    decomposition("cholesky", "x", hermitian, in_numpy("cholesky", "upper"), dtypes=NATIVE),
    decomposition(
        "lu", "ixx", lambda draw: [matrices(draw, singular=draw.chance(0.3))], lu, lu_laws
    ),
    decomposition(
        "qr",
        "xx",
        lambda draw: [any_matrices(draw), draw.choice(["reduced", "complete"])],
        laws=qr_laws,
    ),
    decomposition("eig", "cc", square, laws=eig_laws, dtypes=(I32, *NATIVE)),
    decomposition("eigvals", "c", square, laws=eigvals_laws, dtypes=(I32, *NATIVE)),
    decomposition("eigh", "rx", hermitian, by_triangle("eigh"), eigh_laws),
    decomposition("eigvalsh", "r", hermitian, by_triangle("eigvalsh")),
    decomposition("svd", "xrx", lambda draw: [any_matrices(draw), draw.chance()], laws=svd_laws),
    decomposition("svdvals", "r", lambda draw: [any_matrices(draw)]),
    replace(decomposition("solve", "x", system), operands=(0, 1)),
    decomposition("solve_triangular", "x", triangular_system, solve_triangular, dtypes=INEXACT),
    decomposition("lu_solve", "x", lu_system, lu_solve, dtypes=NATIVE),
    decomposition("cho_solve", "x", cho_system, cho_solve, dtypes=NATIVE),
    *(replace(decomposition(name, "x", square), operands=(0,)) for name in ("inv", "det")),
    replace(decomposition("slogdet", "xr", square), operands=(0,), floor=1),
    decomposition("matrix_rank", "i", with_cutoff, in_numpy("matrix_rank", "rtol"), dtypes=NATIVE),
    decomposition("pinv", "x", with_cutoff, in_numpy("pinv", "rtol"), dtypes=NATIVE),
    replace(decomposition("lstsq", "xrir", lstsq_arguments, lstsq, dtypes=NATIVE), floor=1),
    replace(
        decomposition(
            "vector_norm",
            "r",
            vector_norm_arguments,
            in_numpy("vector_norm", "ord", "axis", "keepdims"),
        ),
        count=20,
        cost=2,
    ),
    replace(
        decomposition(
            "matrix_norm",
            "r",
            lambda draw: [matrices(draw), draw.choice(MATRIX_ORDERS), draw.chance()],
            in_numpy("matrix_norm", "ord", "keepdims"),
        ),
        count=9,
    ),
    replace(decomposition("norm", "r", norm_arguments), count=9),
    decomposition(
        "cond", "r", lambda draw: [*square(draw), draw.choice(MATRIX_ORDERS[1:])], dtypes=NATIVE
    ),
]
