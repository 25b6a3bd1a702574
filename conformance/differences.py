"""Where Systole's dtypes differ from JAX's on purpose. docs/accuracy.md has the same table.

JAX with x64 enabled defaults to 64 bits. Systole has 64 bits only where the user asked for them.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from .dtypes import BITS, BOOL, C64, F32, F64, I32, I64, U64, UNSIGNED, DType, kind

# From a call's arguments and the dtypes of JAX's results to the dtypes of Systole's.
Rule = Callable[[Sequence[Any], list[DType]], list[DType]]


def common_dtype(operands: Sequence[Any]) -> DType:
    """A number of a higher kind than the arrays gives 32 bits, unless the arrays have 64."""
    arrays = [each.dtype for each in operands if isinstance(each, np.ndarray)]
    dtype = np.dtype(jnp.result_type(bool, *arrays))
    numbers = [each for each in operands if not isinstance(each, np.ndarray)]
    highest = max((kind(np.asarray(each).dtype) for each in numbers), default=0)
    if highest <= kind(dtype):
        return dtype
    if highest == 1:
        return I32
    real = F64 if dtype.itemsize == 8 else F32
    return real if highest == 2 else np.result_type(real, C64)


def as_jax(arguments: Sequence[Any], dtypes: list[DType]) -> list[DType]:
    return dtypes


def totals(arguments: Sequence[Any], dtypes: list[DType]) -> list[DType]:
    """Bools are summed and multiplied as i32, and integers in 64 bits, as in NumPy."""
    given = arguments[0].dtype
    if given not in BITS:
        return dtypes
    return [I32 if given in BOOL else U64 if given in UNSIGNED else I64]


def positions(first: int = 0) -> Rule:
    """Positions and counts, which are the results from this one on, are i32."""
    return lambda arguments, dtypes: dtypes[:first] + [I32] * (len(dtypes) - first)


def promoted(arguments: Sequence[Any], dtypes: list[DType]) -> list[DType]:
    """Convolution keeps integers exact, as NumPy does, where JAX would go over to floats."""
    return [common_dtype(arguments[:2])]
