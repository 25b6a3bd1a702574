"""A case on Systole and on JAX.

`systole_conformance --time` reads lines of JSON. An object gives a function, as in
conformance/language.py, which it compiles and runs once. A number has that run again so many
times. It answers with the seconds that this took, or with the text of an error.
"""

import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from safetensors.numpy import load_file, save_file

from conformance.dtypes import Array
from conformance.language import call, encode

from .case import BATCH, DTYPES, Case, Inputs

# Runs the work so many times, and gives the seconds that they took.
Timer = Callable[[int], float]


class Refusal(Exception):
    pass


def is_inexact(x: Any) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.inexact))


def arrays_in(arguments: Any) -> list[Array]:
    return [x for x in jax.tree.leaves(arguments) if isinstance(x, np.ndarray)]


@dataclass(frozen=True)
class Work:
    case: Case
    dtype: str
    size: str
    gradient: bool

    def __str__(self) -> str:
        return f"{self.case.name}, {self.dtype}, {self.size}" + ", gradient" * self.gradient

    def arguments(self, seed: int = 0) -> Any:
        return self.case.arguments(Inputs(DTYPES[self.dtype], self.size == "large", seed))

    def arrays(self) -> list[Array]:
        """The arguments' arrays, and for a gradient the results' cotangents, which are real."""
        members = [arrays_in(self.arguments(i)) for i in range(BATCH if self.is_batched else 1)]
        arrays = [np.stack(each) for each in zip(*members, strict=True)]
        if self.gradient:
            rng = np.random.default_rng(0)
            for y in filter(is_inexact, jax.eval_shape(self.with_jax, members[0])):
                values = rng.random((len(members), *y.shape), np.float32)
                arrays.append(values.astype(jnp.finfo(y.dtype).dtype))
        return arrays if self.is_batched else [x[0, ...] for x in arrays]

    def with_jax(self, xs: list[Any]) -> list[Any]:
        rest = iter(xs)
        given = jax.tree.map(
            lambda x: next(rest) if isinstance(x, np.ndarray) else x, self.arguments()
        )
        return jax.tree.leaves(self.case.with_jax(*given))

    @property
    def is_batched(self) -> bool:
        return self.size == "batched"

    def exists(self) -> bool:
        """There is nothing to batch without arrays, or to differentiate without floats."""
        arrays = arrays_in(Work(self.case, self.dtype, "small", False).arguments())
        if self.gradient:
            return self.case.has_gradient and any(map(is_inexact, arrays))
        return bool(arrays) or not self.is_batched


class Runner:
    def __init__(self, program: Path, folder: Path) -> None:
        self._inputs, self._results = folder / "inputs", folder / "results"
        self._process = subprocess.Popen(
            [program, "--time"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def _ask(self, request: Any) -> float:
        assert self._process.stdout
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        if isinstance(answer, str):
            raise Refusal(answer)
        return float(answer)

    def prepare(self, work: Work, arrays: list[Array]) -> tuple[Timer, list[Array]]:
        names: dict[str, Array] = {}
        body = encode(call(work.case.function, *work.arguments()), names)
        save_file({str(i): x for i, x in enumerate(arrays)}, self._inputs)
        self._ask(
            {
                "function": {"lambda": list(names), "body": body},
                "gradient": work.gradient,
                "batched": work.is_batched,
                "inputs": str(self._inputs),
                "results": str(self._results),
            }
        )
        results = load_file(self._results)
        return self._ask, [results[str(i)] for i in range(len(results))]


def gradient_of(work: Work) -> Callable[[list[Any]], list[Any]]:
    arity = len(arrays_in(work.arguments()))

    def gradient(inputs: list[Any]) -> list[Any]:
        xs, cotangents = inputs[:arity], inputs[arity:]

        def of_varied(values: list[Any]) -> list[Any]:
            rest = iter(values)
            ys = work.with_jax([next(rest) if is_inexact(x) else x for x in xs])
            return list(filter(is_inexact, ys))

        ys, pull_back = jax.vjp(of_varied, list(filter(is_inexact, xs)))
        return pull_back([c.astype(y.dtype) for c, y in zip(cotangents, ys, strict=True)])[0]

    return gradient


def prepare_jax(work: Work, arrays: list[Array]) -> tuple[Timer, list[Array]]:
    f = gradient_of(work) if work.gradient else work.with_jax
    compiled = jax.jit(jax.vmap(f) if work.is_batched else f)
    inputs = jax.device_put(arrays)

    def run(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            compiled(inputs)[-1].block_until_ready()
        return time.perf_counter() - start

    return run, [np.asarray(y) for y in compiled(inputs)]
