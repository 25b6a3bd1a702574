"""systole/indexing.hpp. An index array out of range reads a mark, and skips updates."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..differences import totals
from ..draw import Draw, Shape
from ..dtypes import ALL, BOOL, INEXACT, NUMBERS, REAL, Array, DTypes, kind
from ..function import ROUNDINGS, Function, first_argument


def index_array(draw: Draw, shape: Shape, extent: int, strays: bool = True) -> Array:
    """With duplicates, and sometimes out of range, to the ends of the dtype."""
    beyond = draw.choice([0, 0, 2]) if strays else 0
    indices = draw.integers(shape, -extent - beyond, extent - 1 + beyond)
    if strays and draw.chance(0.2):
        return np.where(draw.rng.random(shape) < 0.4, draw.array(shape, indices.dtype), indices)
    return indices


def any_slice(draw: Draw, extent: int) -> slice:
    def bound() -> int | None:
        if draw.chance(0.05):
            return draw.choice([-(2**63), 2**63 - 1])
        return None if draw.chance(0.6) else draw.integer(-extent - 2, extent + 2)

    return slice(bound(), bound(), draw.choice([None, None, 1, 2, 3, -1, -2, -50]))


def index_expression(draw: Draw, shape: Shape, strays: bool = True) -> tuple[Any, ...]:
    batch = tuple(min(extent, 4) for extent in draw.shape(high=2))
    masked = draw.chance(0.2)
    entries: list[Any] = []
    axis = 0
    while axis < len(shape):
        extent, how = shape[axis], draw.rng.random()
        if masked and how < 0.5:
            covered = shape[axis : axis + draw.integer(1, 2)]
            entries.append(draw.untraced(draw.array(covered, BOOL[0])))
            # Only a single index is sure to broadcast against the mask's.
            masked, batch = False, ()
            entries[:-1] = [0 if isinstance(e, np.ndarray) else e for e in entries[:-1]]
            axis += len(covered) - 1
        elif extent == 0 or how > 0.6:
            entries.append(any_slice(draw, extent))
        elif how > 0.45:
            entries.append(draw.integer(-extent, extent - 1))
        else:
            entries.append(index_array(draw, draw.narrower(batch), extent, strays))
        axis += 1
    if draw.chance(0.4):
        start = draw.integer(0, len(entries))
        stop = draw.integer(start, min(start + 2, len(entries)))
        entries[start:stop] = [] if stop == len(entries) and draw.chance() else [...]
    while draw.chance(0.25):
        entries.insert(draw.integer(0, len(entries)), None)
    return tuple(entries)


def index_arrays(indices: tuple[Any, ...], rank: int) -> Iterator[tuple[int, int]]:
    """For each array of integers, its place among the indices, and its axis."""
    widths = [
        each.ndim
        if isinstance(each, np.ndarray) and each.dtype in BOOL
        else each not in (None, ...)
        for each in (0 if is_integers(each) else each for each in indices)
    ]
    axis = 0
    for place, each in enumerate(indices):
        if is_integers(each):
            yield place, axis
        axis += rank - sum(widths) if each is ... else widths[place]


def is_integers(index: Any) -> bool:
    return isinstance(index, np.ndarray) and index.dtype not in BOOL


def from_start(indices: Any, extent: int) -> Array:
    """As Python's integers, which cannot overflow."""
    whole = np.asarray(indices).astype(object)
    return np.where(whole < 0, np.asarray(whole + extent, object), whole)


def clamped(indices: Any, extent: int, last: int | None = None) -> Array:
    top = extent - 1 if last is None else last
    return np.asarray(np.clip(from_start(indices, extent), 0, top), np.int64)


def inside(shape: Shape, indices: tuple[Any, ...]) -> tuple[Any, ...]:
    entries = list(indices)
    for place, axis in index_arrays(indices, len(shape)):
        entries[place] = clamped(indices[place], shape[axis])
    return tuple(entries)


def read(xp: Any, x: Array, indices: tuple[Any, ...]) -> Array:
    return np.asarray(x[inside(x.shape, indices)])


def in_range(shape: Shape, indices: tuple[Any, ...]) -> Array:
    """For each element of x[indices]. NumPy lays the flags out, by indexing [False, True]."""
    valid = read(np, np.ones(shape, bool), indices)
    for place, axis in index_arrays(indices, len(shape)):
        entries = list(inside(shape, indices))
        flags = from_start(indices[place], shape[axis]) == entries[place]
        entries[place] = np.asarray(flags, np.int64)
        table = np.indices((*shape[:axis], 2, *shape[axis + 1 :]))[axis] == 1
        valid = np.asarray(valid & table[tuple(entries)])
    return valid


def has_mark(x: Array) -> bool:
    """A read out of range from bools or bytes throws."""
    return x.dtype.itemsize > 1


def marked(values: Array, valid: Array) -> Array:
    if not has_mark(values):
        return values
    if values.dtype in INEXACT:
        mark: Any = complex(np.nan, np.nan) if values.dtype.kind == "c" else np.nan
    else:
        mark = np.iinfo(values.dtype).min or np.iinfo(values.dtype).max
    return np.where(valid, values, np.asarray(mark, values.dtype))


def get(xp: Any, x: Array, indices: tuple[Any, ...]) -> Array:
    return marked(read(xp, x, indices), in_range(x.shape, indices))


def take(xp: Any, x: Array, indices: Array, axis: int) -> Array:
    return get(xp, x, (*[slice(None)] * (axis % x.ndim), indices))


def take_along_axis(xp: Any, x: Array, indices: Array, axis: int) -> Array:
    places = clamped(indices, x.shape[axis])
    valid = np.asarray(from_start(indices, x.shape[axis]) == places, bool)
    return marked(np.take_along_axis(x, places, axis), valid)


def read_arguments(draw: Draw) -> list[Any]:
    x = draw.array(draw.shape(draw.choice([0, 2, 2])))
    return [x, index_expression(draw, x.shape, has_mark(x))]


def update(name: str, dtypes: DTypes, ufunc: np.ufunc | None, count: int = 30) -> Function:
    arithmetic = ufunc in (np.add, np.subtract, np.multiply, np.divide)
    make = Draw.finite if ufunc in (np.multiply, np.divide) else Draw.summable

    def arguments(draw: Draw) -> list[Any]:
        x = make(draw, draw.shape(draw.choice([0, 1, 2]), 3))
        if x.ndim and draw.chance(0.1):
            return [x, (draw.array(x.shape[: draw.integer(1, x.ndim)], BOOL[0]),), make(draw, ())]
        indices = index_expression(draw, x.shape)
        values = make(draw, draw.narrower(read(np, x, indices).shape))
        if ufunc is np.divide:
            values = np.where(values == 0, np.ones_like(values), values)
        is_number = values.ndim == 0 and kind(draw.dtype) < 3 and draw.chance()
        return [x, indices, values.item() if is_number else values]

    def reference(xp: Any, x: Array, indices: tuple[Any, ...], values: Any) -> Array:
        valid = in_range(x.shape, indices)
        places = read(np, np.arange(x.size).reshape(x.shape), indices)[valid]
        given = np.broadcast_to(np.asarray(values, x.dtype), valid.shape)[valid]
        out = x.flatten()
        if ufunc is None:
            for place, value in zip(places, given, strict=True):
                out[place] = value
        else:
            ufunc.at(out, places, given)
        return out.reshape(x.shape)

    return Function(
        f"At::{name}",
        dtypes,
        arguments,
        reference,
        typed_as=first_argument,
        roundings=ROUNDINGS if arithmetic else 0,
        stepwise=True,
        count=count,
        cost=4,
    )


def slice_arguments(draw: Draw) -> list[Any]:
    x = draw.array(draw.shape(1))
    return [x, draw.integer(-7, 2), draw.integer(-2, 7), draw.axis(x.ndim)]


def slice_in_dim(xp: Any, x: Array, start: int, stop: int, axis: int) -> Array:
    return np.moveaxis(np.moveaxis(x, axis, 0)[start:stop], 0, axis)


def block(draw: Draw) -> tuple[Array, list[Any], Shape]:
    x = draw.array(draw.shape(high=3))
    starts = [
        draw.integer(-n - 2, n + 2) if draw.chance(0.3) else index_array(draw, (), n + 1)
        for n in x.shape
    ]
    return x, starts, tuple(draw.integer(min(n, 1) * draw.chance(0.9), n) for n in x.shape)


def window(x: Array, starts: list[Any], sizes: Shape) -> tuple[slice, ...]:
    firsts = [int(clamped(i, n, n - k)) for i, n, k in zip(starts, x.shape, sizes, strict=True)]
    return tuple(slice(first, first + size) for first, size in zip(firsts, sizes, strict=True))


def update_slice_arguments(draw: Draw) -> list[Any]:
    x, starts, sizes = block(draw)
    return [x, draw.array(sizes), starts]


def update_slice(xp: Any, x: Array, values: Array, starts: list[Any]) -> Array:
    out = x.copy()
    out[window(x, starts, values.shape)] = values
    return out


def take_arguments(draw: Draw) -> list[Any]:
    x = draw.array(draw.shape(1, 3, empty=False))
    axis = draw.axis(x.ndim)
    return [x, index_array(draw, draw.shape(high=2), x.shape[axis], has_mark(x)), axis]


def along_axis_arguments(draw: Draw) -> list[Any]:
    x = draw.array(draw.shape(1, empty=False))
    axis = draw.axis(x.ndim)
    shape = [draw.integer(0, 3) if n == 1 else draw.choice([1, n, n]) for n in x.shape]
    shape[axis] = draw.integer(0, 5)
    return [x, index_array(draw, tuple(shape), x.shape[axis], has_mark(x)), axis]


def segment_arguments(draw: Draw) -> list[Any]:
    x = draw.summable(draw.shape(1, 3))
    segments = draw.integer(0, 5)
    return [x, index_array(draw, x.shape[:1], segments + 1), segments]


def segment_sum(xp: Any, x: Array, ids: Array, segments: int) -> Array:
    sums = [x[ids == segment].sum(0) for segment in range(segments)]
    return np.array(sums).reshape(segments, *x.shape[1:])


def reads(name: str, arguments: Any, reference: Any, count: int | None = None) -> Function:
    return Function(
        name, ALL, arguments, reference, typed_as=first_argument, zero_signs=True, count=count
    )


FUNCTIONS = [
    reads("operator[]", read_arguments, get, 150),
    reads("At::get", read_arguments, get, 5),
    update("set", ALL, None, 60),
    update("add", ALL, np.add, 45),
    update("subtract", NUMBERS, np.subtract, 14),
    update("multiply", ALL, np.multiply, 15),
    update("divide", INEXACT, np.divide, 12),
    update("min", REAL, np.minimum, 13),
    update("max", REAL, np.maximum, 13),
    reads("slice_in_dim", slice_arguments, slice_in_dim),
    reads("dynamic_slice", block, lambda xp, x, starts, sizes: x[window(x, starts, sizes)]),
    reads("dynamic_update_slice", update_slice_arguments, update_slice),
    reads("take", take_arguments, take),
    reads("take_along_axis", along_axis_arguments, take_along_axis),
    Function(
        "segment_sum",
        ALL,
        segment_arguments,
        segment_sum,
        typed_as=first_argument,
        rule=totals,
        roundings=ROUNDINGS,
    ),
]
